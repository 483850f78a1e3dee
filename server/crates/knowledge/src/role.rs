//! What a file or a passage is for.

use std::path::Path;

use crate::section::{Section, Syntax};
use crate::words;

/// The index stores a role as its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The project's own code.
    Source,
    /// Code that only uses or repeats it: examples, benchmarks, built and copied files.
    Use,
    Prose,
    Test,
}

const TESTS: &str = "test tests spec conftest testdata fixtures e2e";
const USES: &str = "example examples sample samples demo demos bench benches benchmark benchmarks \
    doc docs dist vendor third_party node_modules fuzz";

impl Role {
    pub const ALL: [Self; 4] = [Self::Source, Self::Use, Self::Prose, Self::Test];

    /// Goes by a file's path from the workspace's root. Of any other path, only the name counts.
    pub fn of(path: &Path) -> Self {
        let path = path.file_name().filter(|_| path.has_root()).map_or(path, Path::new);
        let name = path.to_string_lossy();
        let is_prose = Syntax::of(path) != Syntax::Code;
        // A document's own name says what it is about, as `spec.md` does, and not what it is.
        let telling = path.parent().filter(|_| is_prose).unwrap_or(path).to_string_lossy();
        let is_use = path.iter().any(|part| words::is_among(USES, &part.to_string_lossy()))
            || name.ends_with(".min.js")
            || name.ends_with(".d.ts");
        match () {
            () if words::has_any(&telling, TESTS) => Self::Test,
            () if is_prose => Self::Prose,
            () if is_use => Self::Use,
            () => Self::Source,
        }
    }

    /// The role of a section in a file that has this one. Source outside any definition is a use.
    pub fn within(self, section: &Section) -> Self {
        match self {
            _ if section.is_test => Self::Test,
            Self::Source if !section.is_definition => Self::Use,
            role => role,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_its_role() {
        let check = |role, paths: &str| {
            paths.split(' ').for_each(|it| assert_eq!(Role::of(Path::new(it)), role, "{it}"));
        };
        check(Role::Test, "tests/a.py a_test.go src/a.spec.ts __tests__/a.js ParserTest.java");
        check(Role::Source, "src/latest.rs contest/a.py inspect.py /tmp/test/a.py");
        check(Role::Use, "examples/a.rs docs/conf.py index.d.ts");
        check(Role::Prose, "docs/spec.md README.rst");
    }
}
