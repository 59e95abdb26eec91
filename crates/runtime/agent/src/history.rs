//! A conversation as a persistent linked list, so that forks share their common items.

use std::fmt;
use std::sync::Arc;

use plugwright_registry::{Content, Fragment, ToolOutput};
use plugwright_turn::ToolCall;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::Call;
use super::calls::assign_ids;

/// One entry of a [`History`]. The enum is exhaustive, since a [`Model`](super::Model) must send
/// every kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Item {
    /// A message from the user.
    #[non_exhaustive]
    User {
        /// What the user wrote.
        text: String,
        /// The images and files that came with it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Content>,
    },
    /// Context, or a message from another agent. Send its text in a message of its role.
    Fragment(Fragment),
    /// One reply of the model, with the results of its calls.
    #[non_exhaustive]
    Reply {
        /// What the model said.
        text: String,
        /// The calls in order, each with its result.
        calls: Vec<(Call, ToolOutput)>,
        /// The reply's [`provider_data`](super::Reply::provider_data).
        #[serde(default, skip_serializing_if = "Value::is_null")]
        provider_data: Value,
    },
}

impl Item {
    /// A message from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self::user_with(text, [])
    }

    /// A message from the user, with images or files.
    pub fn user_with(
        text: impl Into<String>,
        attachments: impl IntoIterator<Item = Content>,
    ) -> Self {
        Self::User { text: text.into(), attachments: attachments.into_iter().collect() }
    }

    /// A reply of the model, with the result of each of its calls. A call without an id gets one.
    pub fn reply(
        text: impl Into<String>,
        calls: impl IntoIterator<Item = (Call, ToolOutput)>,
    ) -> Self {
        let mut calls = Vec::from_iter(calls);
        assign_ids(calls.iter_mut().map(|(call, _)| call));
        Self::Reply { text: text.into(), calls, provider_data: Value::Null }
    }

    /// Sets a reply's provider data. Any other item is unchanged.
    #[must_use]
    pub fn with_provider_data(mut self, data: Value) -> Self {
        if let Self::Reply { provider_data, .. } = &mut self {
            *provider_data = data;
        }
        self
    }
}

/// A conversation. Cloning copies no item. As JSON it is a list of turns, each a list of items.
#[derive(Clone, Default)]
pub struct History {
    newest: Option<Arc<Link>>,
    /// How many links belong to this history. A fork of the last turns can reach more.
    len: usize,
    is_between_turns: bool,
    found_tools: Arc<Vec<String>>,
}

struct Link {
    item: Item,
    opens_turn: bool,
    earlier: Option<Arc<Link>>,
}

impl Drop for Link {
    /// Drops iteratively, because recursion would overflow the stack on a long history.
    fn drop(&mut self) {
        let mut earlier = self.earlier.take();
        while let Some(mut link) = earlier.and_then(Arc::into_inner) {
            earlier = link.earlier.take();
        }
    }
}

impl History {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The items, the oldest first.
    pub fn items(&self) -> Vec<&Item> {
        let mut items: Vec<_> = self.latest().collect();
        items.reverse();
        items
    }

    /// The items, the newest first.
    pub fn latest(&self) -> impl Iterator<Item = &Item> {
        self.links().map(|link| &link.item)
    }

    /// The items turn by turn, the oldest first.
    pub fn turns(&self) -> Vec<Vec<&Item>> {
        let links: Vec<_> = self.links().collect();
        let turns = links.split_inclusive(|link| link.opens_turn).rev();
        turns.map(|turn| turn.iter().rev().map(|link| &link.item).collect()).collect()
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.newest.as_deref(), |link| link.earlier.as_deref()).take(self.len)
    }

    /// Marks the next item as the first of a turn.
    pub(super) fn begin_turn(&mut self) {
        self.is_between_turns = true;
    }

    pub(super) fn push(&mut self, item: Item) {
        for name in tools_found_by(&item) {
            if !self.found_tools.iter().any(|known| known == name) {
                Arc::make_mut(&mut self.found_tools).push(name.to_owned());
            }
        }
        let opens_turn = std::mem::take(&mut self.is_between_turns);
        self.newest = Some(Arc::new(Link { item, opens_turn, earlier: self.newest.take() }));
        self.len += 1;
    }

    /// The latest turns, shared with this history.
    pub(super) fn last_turns(&self, count: usize) -> Self {
        let Some(oldest) = count.checked_sub(1) else { return Self::default() };
        let mut openings = self.links().enumerate().filter(|(_, link)| link.opens_turn);
        let len = openings.nth(oldest).map_or(self.len, |(position, _)| position + 1);
        Self { len, ..self.clone() }
    }

    /// `summary` and copies of the latest turns, so that the rest can be freed.
    pub(super) fn compacted(&self, summary: Fragment, kept_turns: usize) -> Self {
        let kept = self.last_turns(kept_turns);
        let kept = kept.turns().into_iter().map(|turn| turn.into_iter().cloned().collect());
        let mut shorter = Self::from_turns([vec![Item::Fragment(summary)]].into_iter().chain(kept));
        shorter.is_between_turns = self.is_between_turns;
        shorter
    }

    /// A conversation from its turns, the oldest first. To have each of the user's messages begin
    /// a turn, collect the items instead.
    pub fn from_turns(turns: impl IntoIterator<Item = Vec<Item>>) -> Self {
        let mut history = Self::default();
        for turn in turns {
            history.begin_turn();
            for item in turn {
                history.push(item);
            }
        }
        history
    }

    /// The tool names that `tool_search` has returned, in order of first appearance.
    pub(super) fn found_tools(&self) -> &[String] {
        &self.found_tools
    }

    pub(super) fn fragment_texts(&self) -> impl Iterator<Item = &str> {
        self.latest().filter_map(|item| match item {
            Item::Fragment(fragment) => Some(fragment.text()),
            _ => None,
        })
    }
}

fn tools_found_by(item: &Item) -> impl Iterator<Item = &str> {
    let calls = if let Item::Reply { calls, .. } = item { calls.as_slice() } else { &[] };
    calls.iter().flat_map(|(call, output)| ToolCall::tools_found(&call.name, output))
}

impl FromIterator<Item> for History {
    fn from_iter<Items: IntoIterator<Item = Item>>(items: Items) -> Self {
        let mut history = Self::default();
        for item in items {
            if history.is_empty() || matches!(item, Item::User { .. }) {
                history.begin_turn();
            }
            history.push(item);
        }
        history
    }
}

impl fmt::Debug for History {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.turns().fmt(formatter)
    }
}

impl Serialize for History {
    fn serialize<Output: Serializer>(&self, output: Output) -> Result<Output::Ok, Output::Error> {
        self.turns().serialize(output)
    }
}

impl<'de> Deserialize<'de> for History {
    fn deserialize<Input: Deserializer<'de>>(input: Input) -> Result<Self, Input::Error> {
        Vec::deserialize(input).map(Self::from_turns)
    }
}
