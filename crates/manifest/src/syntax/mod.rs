//! JSON, YAML and front matter as one tree that knows its lines.
//!
//! Shared with the other Plugwright crates, which pin this one's exact version. It is not part
//! of the public API.

mod address;
mod front_matter;
mod json;
mod node;
mod report;
mod yaml;

pub use address::{is_loopback_address, is_secure_address};
pub use front_matter::{FrontMatter, split_front_matter};
pub use json::parse_json;
pub use node::{Fault, Kind, Node};
pub use report::{Report, decode_strictly, is_comment};
pub use yaml::parse_yaml;
