//! Which files hold secrets, and how tokens are kept out of the text that is stored.

mod files;
mod mask;
#[cfg(test)]
mod tests;
mod tokens;

pub use self::files::{holds_secrets, is_secret, is_secret_on_disk, may_hold_secrets};
pub use self::mask::{KEY_VARIABLES, has_mask, mask, mask_json};
