//! The front doors. What is behind them lives in the crates.

mod cli;
mod log;
mod lsp;
mod mcp;
mod session;

fn main() -> std::process::ExitCode {
    cli::main()
}
