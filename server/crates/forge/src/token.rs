//! Finds the token for a forge: in the environment, or through the forge's own program.

use std::process::{Command, Stdio};

use bstr::ByteSlice;
use countersign_workspace::process::on_path;
use countersign_workspace::{Error, Home, Result, fail};

use crate::project::Project;

pub struct Token {
    pub secret: String,
    /// The variable or the program that gave it.
    pub source: String,
}

pub fn token(home: &Home, project: &Project) -> Result<Token> {
    let Project { kind, address, .. } = project;
    let given = |secret: &str, source: &str| {
        let secret = secret.trim().to_owned();
        (!secret.is_empty()).then(|| Token { secret, source: source.to_owned() })
    };
    let set = kind.variables.iter().find_map(|name| given(&std::env::var(name).ok()?, name));
    let stored = || {
        let (program, words) = kind.program?.split_first()?;
        let host = address.split('/').nth(2)?;
        let mut command = Command::new(on_path(program)?);
        // Away from the repository, whose own settings could speak for the program.
        command.args(words).arg(host).current_dir(&home.data).stdin(Stdio::null());
        let output = command.output().ok().filter(|output| output.status.success())?;
        given(output.stdout.to_str().ok()?, program)
    };
    let token = set.or_else(stored).ok_or_else(|| {
        let login = kind.program.map(|words| format!(", or run `{} auth login`", words[0]));
        let (variable, rights) = (kind.variables[0], kind.rights);
        Error::new(format!("there is no token for {address}"))
            .hint(format!("set {variable} to one that has {rights}{}", login.unwrap_or_default()))
    })?;
    if !token.secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        fail!("the token from {} holds a space, or a character that no token has", token.source);
    }
    Ok(token)
}

#[cfg(test)]
mod tests {
    use countersign_workspace::secrets::KEY_VARIABLES;

    #[test]
    fn every_token_is_kept_from_commands() {
        let mut all = crate::adapters::KINDS.iter().flat_map(|kind| kind.variables);
        assert!(all.all(|name| KEY_VARIABLES.contains(name)));
    }
}
