//! The fields of a manifest that point at files.

use super::{Dialect, InlineValue, Source};
use crate::syntax::{Fault, Kind, Node, Report};
use crate::{PackagePath, codes, text};

/// Reads path fields of one file by one dialect's rules. A bad path is named and dropped.
pub(crate) struct Resources<'a> {
    pub(crate) dialect: Dialect,
    pub(crate) file: &'a str,
}

impl Resources<'_> {
    pub(super) fn path(
        &self,
        node: &Node,
        key: &str,
        report: &mut Report<'_>,
    ) -> Option<PackagePath> {
        self.read(node.get(key)?, key, report)
    }

    pub(crate) fn paths(
        &self,
        node: &Node,
        key: &str,
        report: &mut Report<'_>,
    ) -> Vec<PackagePath> {
        items(node, key).filter_map(|item| self.read(item, key, report)).collect()
    }

    pub(super) fn sources(
        &self,
        node: &Node,
        key: &str,
        report: &mut Report<'_>,
    ) -> Vec<Source<PackagePath>> {
        let source = |item: &Node| {
            if item.is_map() {
                Some(Source::Inline(InlineValue { file: self.file.to_owned(), node: item.clone() }))
            } else {
                self.read(item, key, report).map(Source::Path)
            }
        };
        items(node, key).filter_map(source).collect()
    }

    fn read(&self, item: &Node, key: &str, report: &mut Report<'_>) -> Option<PackagePath> {
        let Kind::Text(written) = &item.kind else {
            report.add(codes::FIELD_IGNORED, item.mismatch(&format!("`{key}`"), "a path"));
            return None;
        };
        let written = Some(written.trim()).filter(|written| !written.is_empty())?;
        let dropped = |cause: &dyn std::fmt::Display| {
            let written = text::without_credentials(written);
            Fault::new(item.line, format!("the path `{written}` in `{key}` is ignored: {cause}"))
        };
        let needs_prefix = self.dialect.rules().requires_dot_slash && key != "onboardingSkill";
        let allows_root = self.dialect.rules().allows_root_path;
        let checked = match PackagePath::parse(written) {
            Err(error) => {
                Err(dropped(&error).hint("write a path inside the plugin, as `./folder/file`"))
            }
            Ok(path) if path.is_root() && !allows_root => {
                Err(dropped(&"it is the plugin's root")
                    .hint("name a file or folder inside the plugin"))
            }
            Ok(path) if needs_prefix && !path.is_root() && !written.starts_with("./") => {
                Err(dropped(&"it does not start with `./`").hint(format!("write `./{path}`")))
            }
            Ok(path) => Ok(path),
        };
        report.keep(codes::PATH_DROPPED, checked)
    }
}

fn items<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = &'a Node> {
    node.get(key).into_iter().flat_map(Node::one_or_many).filter(|item| !item.is_null())
}
