//! Writes seeded files, block by block, in several styles.

use std::ops::Range;

#[derive(Clone, PartialEq)]
pub struct Line {
    /// The hidden identity, which a line keeps when it is reworded or moved.
    pub id: usize,
    pub text: String,
}

/// A function or a section, with the blank line that follows it.
pub type Block = Vec<Line>;

/// In these patterns, `$` stands for a name that is used once.
pub struct Style {
    pub name: &'static str,
    /// The lines before the first block and after the last.
    pub frame: [&'static str; 2],
    pub head: &'static [&'static str],
    own: &'static str,
    pub common: &'static [&'static str],
    foot: &'static [&'static str],
}

const INI: Style = Style {
    name: "INI",
    frame: ["", ""],
    head: &["[$]"],
    own: "$ = 1",
    common: &["on = true", "port = 80", "retries = 3"],
    foot: &[],
};

pub const STYLES: [Style; 10] = [
    INI,
    Style { name: "TOML", foot: &[""], ..INI },
    Style { name: "TOML arrays", head: &["[[bin]]", "name = \"$\""], foot: &[""], ..INI },
    Style { name: "flat records", head: &["Host $"], ..INI },
    Style {
        name: "YAML",
        frame: ["services:\n", ""],
        head: &["  $:"],
        own: "    $: 1",
        common: &["    on: true", "    port: 80", "    limits:\n      memory: 1G"],
        foot: &[],
    },
    Style {
        name: "JSON",
        frame: ["[\n", "]\n"],
        head: &["  {", "    \"name\": \"$\","],
        own: "    \"$\": 1,",
        common: &["    \"on\": true,", "    \"port\": 80,", "    \"tags\": [],"],
        foot: &["    \"retries\": 3", "  },"],
    },
    Style {
        name: "Rust",
        frame: ["", ""],
        head: &["#[test]", "fn $() {"],
        own: "    let $ = load();",
        common: &[
            "    log();",
            "    check()?;",
            "    if done {\n        return;\n    }",
            "\n    flush();",
        ],
        foot: &["}", ""],
    },
    Style {
        name: "Python",
        frame: ["class Store:\n", ""],
        head: &["    def $(self):"],
        own: "        self.$()",
        common: &[
            "        self.log()",
            "        with lock:\n            save()",
            "\n        n += 1",
        ],
        foot: &["        return None", ""],
    },
    Style {
        name: "Go",
        frame: ["", ""],
        head: &["func $() error {"],
        own: "\terr = $()",
        common: &["\tif err != nil {\n\t\treturn err\n\t}", "\tdefer done()", "\tmu.Lock()"],
        foot: &["\treturn nil", "}", ""],
    },
    Style {
        name: "Markdown",
        frame: ["", ""],
        head: &["## $", ""],
        own: "- Mend $.",
        common: &["- Update the docs.", "- Run the tests.", "\nSee the manual.\n"],
        foot: &[""],
    },
];

pub struct Writer {
    pub style: &'static Style,
    /// The most statements in a block.
    pub size: usize,
    state: u64,
    ids: usize,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        Self { style: &STYLES[seed as usize % STYLES.len()], size: 6, state: seed, ids: 0 }
    }

    /// SplitMix64, so that the cases stay the same whatever a library does.
    pub fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn lines(&mut self, patterns: &[&str]) -> Vec<Line> {
        let line = |pattern: &str| {
            self.ids += 1;
            Line { id: self.ids, text: pattern.replace('$', &format!("name{}", self.ids)) }
        };
        patterns.iter().flat_map(|pattern| pattern.split('\n')).map(line).collect()
    }

    /// Half of all statements are ones that other blocks have too.
    pub fn statement(&mut self) -> Vec<Line> {
        let Style { own, common, .. } = self.style;
        let pattern = common.get(self.below(2 * common.len())).unwrap_or(own);
        self.lines(&[pattern])
    }

    pub fn block(&mut self) -> Block {
        let body: Vec<_> = (0..=self.below(self.size)).flat_map(|_| self.statement()).collect();
        [self.lines(self.style.head), body, self.lines(self.style.foot)].concat()
    }

    pub fn body(&self, block: &Block) -> Range<usize> {
        self.style.head.len()..block.len() - self.style.foot.len()
    }

    /// A place between two lines of the body, or at one of its edges.
    pub fn gap(&mut self, block: &Block) -> usize {
        self.body(block).start + self.below(self.body(block).len() + 1)
    }

    pub fn line(&mut self, block: &Block) -> Option<usize> {
        let body = Some(self.body(block)).filter(|body| !body.is_empty())?;
        Some(body.start + self.below(body.len()))
    }

    /// The same text under another name.
    pub fn copy(&mut self, block: &Block) -> Block {
        let mut copy = self.lines(&block.iter().map(|line| &*line.text).collect::<Vec<_>>());
        self.rename(&mut copy);
        copy
    }

    pub fn rename(&mut self, block: &mut Block) {
        for (line, fresh) in block.iter_mut().zip(self.lines(self.style.head)) {
            line.text = fresh.text;
        }
    }

    pub fn alter(&mut self, block: &mut Block) {
        if let Some(at) = self.line(block) {
            block[at].text = self.lines(&[self.style.own]).remove(0).text;
        }
    }
}
