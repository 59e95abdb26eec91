//! Reading an object of a contract so that every fault names the whole path of its field.

use crate::syntax::{Fault, Node};
use crate::text;

pub(super) struct Fields<'a> {
    pub(super) node: &'a Node,
    /// Such as `capabilities[0].`, and empty at the top.
    prefix: String,
}

impl<'a> Fields<'a> {
    pub(super) fn top(node: &'a Node) -> Result<Self, Fault> {
        node.expect_map("the contract")?;
        Ok(Self { node, prefix: String::new() })
    }

    pub(super) fn at(node: &'a Node, path: &str) -> Result<Self, Fault> {
        node.expect_map(&format!("`{path}`"))?;
        Ok(Self { node, prefix: format!("{path}.") })
    }

    pub(super) fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    /// "`path` `complaint`", at the line of `key`.
    pub(super) fn fault(&self, key: &str, complaint: impl std::fmt::Display) -> Fault {
        Fault::new(self.node.line_of(key), format!("`{}` {complaint}", self.path(key)))
    }

    pub(super) fn missing(&self, key: &str) -> Fault {
        let written = self.node.pairs().iter().map(|(key, _)| key.as_str());
        let near = text::closest(key, written).filter(|near| !near.eq_ignore_ascii_case(key));
        let hint = near.map(|near| format!("rename `{near}` to `{key}`"));
        Fault { hint, ..self.fault(key, "is missing") }
    }

    pub(super) fn required(&self, key: &str) -> Result<&'a Node, Fault> {
        self.node.get(key).ok_or_else(|| self.missing(key))
    }

    pub(super) fn object(&self, key: &str) -> Result<Self, Fault> {
        Self::at(self.required(key)?, &self.path(key))
    }

    /// Runs one of [`Node`]'s readers, whose faults open with the quoted key.
    pub(super) fn read<T>(
        &self,
        key: &str,
        reader: impl FnOnce(&'a Node, &str) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        reader(self.node, key).map_err(|fault| Fault {
            message: fault.message.replacen('`', &format!("`{}", self.prefix), 1),
            ..fault
        })
    }

    pub(super) fn text(&self, key: &str) -> Result<String, Fault> {
        self.read(key, Node::text)?.ok_or_else(|| self.missing(key))
    }

    /// The one of `choices` that `key` names.
    pub(super) fn choice(
        &self,
        key: &str,
        choices: &[&'static str],
    ) -> Result<&'static str, Fault> {
        let written = self.text(key)?;
        choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(&written)).ok_or_else(
            || {
                self.fault(key, format!("cannot be `{}`", text::shorten(&written, 80)))
                    .suggest(&written, choices)
            },
        )
    }

    pub(super) fn positive(&self, key: &str) -> Result<Option<u32>, Fault> {
        let number = self.node.number::<std::num::NonZeroU32>(key);
        number
            .map(|number| number.map(u32::from))
            .map_err(|_| self.fault(key, "must be a whole number above zero"))
    }
}
