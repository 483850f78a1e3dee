//! Tells the lines by which a change can be recognised from those that any code has.

use bstr::ByteSlice;

use crate::Span;
use crate::hunk::is_substantial;

const STOCK_WORDS: &str = "break case catch continue default do done e else end err error except \
    false fi finally if is nil none not null ok pass raise return self then this throw true try undefined";

/// Those of the `added` lines that say the most. A brace or a blank line never does, and a line
/// such as `return nil` only if there is no other.
pub fn telling(added: Span, lines: &[&[u8]]) -> Vec<usize> {
    let substantial = added.filter(|at| is_substantial(lines[*at]));
    let (stock, own): (Vec<_>, Vec<_>) = substantial.partition(|at| is_stock(lines[*at]));
    if own.is_empty() { stock } else { own }
}

fn is_stock(line: &[u8]) -> bool {
    let mut words = line.fields_with(|letter| !letter.is_alphanumeric());
    words.all(|word| STOCK_WORDS.split(' ').any(|it| word.eq_ignore_ascii_case(it.as_bytes())))
}
