//! JSON, YAML and front matter as one tree that knows its lines.
//!
//! A parser gives a [`Node`], whose readers accept what people type. A reader fails with a
//! [`Fault`], and the file's [`Report`] turns faults into diagnostics with their source lines.

mod entries;
mod front_matter;
mod json;
mod node;
mod report;
mod yaml;

pub use front_matter::{FrontMatter, split_front_matter};
pub use json::parse_json;
pub use node::{Fault, Kind, Node};
pub use report::{Report, is_comment};
pub use yaml::parse_yaml;
