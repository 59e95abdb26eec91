//! A catalog entry as a second description of its package.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::syntax::{Kind, Node, parse_json};
use crate::{Dialect, ReleaseStage};

/// What a catalog entry says about its package, apart from where to get it.
///
/// An entry can stand in for a missing manifest and can declare components of its own, so it is
/// kept with the installed revision and is part of that revision's identity.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EntryManifest {
    dialect: Dialect,
    at_catalog_root: bool,
    fields: Box<RawValue>,
    /// The same package's entries in the marketplace's other catalogs. They are no part of the
    /// identity, which lock files hold; trust covers what they declare separately.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others: Vec<EntryManifest>,
    /// The package's name, if it is one skill's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skill: Option<String>,
}

impl EntryManifest {
    /// An entry that declares nothing, so that a package without a manifest gets the defaults.
    pub fn blank() -> Self {
        Self {
            dialect: Dialect::FALLBACK,
            at_catalog_root: false,
            fields: RawValue::NULL.to_owned(),
            others: Vec::new(),
            skill: None,
        }
    }

    /// An entry for a folder with a `SKILL.md`, as a plugin of this name. Its other files belong
    /// to the skill, even those in folders such as `agents` or `hooks`.
    pub fn single_skill(name: String) -> Self {
        Self { skill: Some(name), ..Self::blank() }
    }

    /// The plugin's name, if it is a [single skill](Self::single_skill).
    pub fn skill(&self) -> Option<&str> {
        self.skill.as_deref()
    }

    /// Keeps an entry of a catalog in `dialect`. `at_catalog_root` says that its package is the
    /// whole marketplace.
    pub fn from_node(dialect: Dialect, at_catalog_root: bool, entry: &Node) -> Self {
        // The source is left out: equal content is one revision, wherever it came from.
        let pairs = entry.pairs().iter().filter(|(key, _)| !key.eq_ignore_ascii_case("source"));
        let json = Node { line: 0, kind: Kind::Map(pairs.cloned().collect()) }.canonical_json();
        let fields = RawValue::from_string(json).unwrap_or_else(|_| RawValue::NULL.to_owned());
        Self { dialect, at_catalog_root, fields, others: Vec::new(), skill: None }
    }

    /// Adds the same package's entry in another catalog of the marketplace.
    pub fn add_other(&mut self, other: Self) {
        if other.dialect != self.dialect && self.other(other.dialect).is_none() {
            self.others.push(other);
        }
    }

    pub(crate) fn other(&self, dialect: Dialect) -> Option<&Self> {
        self.others.iter().find(|other| other.dialect == dialect)
    }

    /// A text that is equal for two entries exactly when they say the same.
    pub fn fingerprint(&self) -> String {
        match &self.skill {
            Some(name) => format!("skill {name}"),
            None => {
                format!("{} {} {}", self.dialect.rules().key, self.at_catalog_root, self.fields)
            }
        }
    }

    /// The stage that a flat catalog gave this version. Every other entry is stable.
    pub fn stage(&self) -> ReleaseStage {
        if !self.dialect.rules().entry_has_stage {
            return ReleaseStage::default();
        }
        let fields = self.fields();
        fields.get("stage").and_then(|stage| stage.as_text()?.parse().ok()).unwrap_or_default()
    }

    /// Whether the two are entries of a flat catalog that say the same, but for their stages.
    pub fn differs_only_in_stage(&self, other: &Self) -> bool {
        let without_stage = |entry: &Self| {
            let fields = entry.fields();
            let pairs = fields.pairs().iter().filter(|(key, _)| key != "stage").cloned();
            let rest = Node { line: 0, kind: Kind::Map(pairs.collect()) };
            Self::from_node(entry.dialect, entry.at_catalog_root, &rest)
        };
        self.stage() != other.stage()
            && self.skill == other.skill
            && without_stage(self) == without_stage(other)
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.fields.get() == RawValue::NULL.get()
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether the package is the whole marketplace, which several entries may share.
    pub(crate) fn is_at_catalog_root(&self) -> bool {
        self.at_catalog_root
    }

    pub(crate) fn fields(&self) -> Node {
        let mut node = parse_json(self.fields.get()).map_or(Node::EMPTY_MAP, |(node, _)| node);
        node.forget_lines();
        node
    }
}

impl PartialEq for EntryManifest {
    fn eq(&self, other: &Self) -> bool {
        (self.dialect, self.at_catalog_root, self.fields.get(), &self.skill)
            == (other.dialect, other.at_catalog_root, other.fields.get(), &other.skill)
    }
}

impl Eq for EntryManifest {}
