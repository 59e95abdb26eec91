//! Where a tool may be offered.

/// One way in which a model can reach a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Surface {
    /// On the model's menu.
    Direct,
    /// Behind `tool_search`.
    Deferred,
    /// In scripts.
    CodeMode,
}

/// The surfaces that a tool has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Surfaces {
    /// On the model's menu.
    pub direct: bool,
    /// Behind `tool_search`.
    pub deferred: bool,
    /// In scripts.
    pub code_mode: bool,
}

impl Surface {
    /// The surface that an entry of `omit_tools_from` names: `direct`, `deferred` or `code_mode`.
    pub fn named(name: impl AsRef<str>) -> Option<Self> {
        match name.as_ref().trim().to_ascii_lowercase().replace(['_', '-'], "").as_str() {
            "direct" => Some(Self::Direct),
            "deferred" => Some(Self::Deferred),
            "codemode" => Some(Self::CodeMode),
            _ => None,
        }
    }
}

impl Surfaces {
    /// Everywhere.
    pub const ALL: Self = Self { direct: true, deferred: true, code_mode: true };

    /// Subtracts surfaces.
    #[must_use]
    pub fn without(mut self, omitted: impl IntoIterator<Item = Surface>) -> Self {
        for surface in omitted {
            match surface {
                Surface::Direct => self.direct = false,
                Surface::Deferred => self.deferred = false,
                Surface::CodeMode => self.code_mode = false,
            }
        }
        self
    }
}
