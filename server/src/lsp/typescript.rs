//! Keeps the VS Code extension's types and the protocol page in step with [`super::ext`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use ts_rs::{Config, TS, TypeVisitor};

use super::ext::{
    Command, Commands, ForwardedDiagnostics, InitializationOptions, NOTIFICATIONS, Notification,
    PROTOCOL,
};

fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        let config = Config::new().with_large_int("number");
        if T::output_path().is_some() && !self.0.contains_key(&T::ident(&config)) {
            let declaration =
                format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&config));
            self.0.insert(T::ident(&config), declaration);
            T::visit_dependencies(self);
        }
        T::visit_generics(self);
    }
}

#[test]
fn the_extensions_types_are_current() {
    let mut all = Declarations::default();
    all.visit::<Commands>();
    all.visit::<Command>();
    all.visit::<ForwardedDiagnostics>();
    all.visit::<InitializationOptions>();
    all.visit::<Notification>();
    let text = format!(
        "// Generated from server/src/lsp/ext by `UPDATE=1 cargo test --workspace typescript`.\n\n\
         export const PROTOCOL = {PROTOCOL};\n\n\
         export const NOTIFICATIONS = {NOTIFICATIONS:?} as const;\n\n{}",
        all.0.into_values().collect::<Vec<_>>().join("\n").replace(" \n", "\n")
    );
    let path = in_repository("vscode-extension/src/protocol.ts");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == text,
        "stale: see the first line of {}",
        path.display()
    );
}

#[test]
fn the_protocol_page_names_every_method() {
    let page = std::fs::read_to_string(in_repository("docs/protocol.md")).unwrap();
    let names = NOTIFICATIONS.iter().chain(Command::NAMES);
    let missing: Vec<_> = names.filter(|name| !page.contains(&format!("`{name}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
