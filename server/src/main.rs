//! The front doors. What is behind them lives in the crates.

mod cli;
mod log;
mod lsp;
mod mcp;
mod session;
mod upkeep;

fn main() -> std::process::ExitCode {
    if !cfg!(windows) {
        return cli::main();
    }
    // Windows gives the first thread an eighth of the stack that other systems do.
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(cli::main);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(2.into())
}
