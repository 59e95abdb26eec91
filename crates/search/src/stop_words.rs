//! English stop words: those that say little about a subject.

use std::collections::HashMap;
use std::sync::LazyLock;

/// After the Snowball project's English stop list, with contractions cut at the apostrophe.
const GRAMMAR: &str = "a about above after again against all am an and any are as at be because been \
    before being below between both but by can could d did do does doing don down during each few for \
    from further had has have having he her here hers herself him himself his how i if in into is it \
    its itself just ll m may me might more most must my myself no nor not now of off on once only or \
    other ought our ours ourselves out over own re s same shall she should so some such t than that the \
    their theirs them themselves then there these they this those through to too under until up ve very \
    was we were what when where which while who whom why will with would you your yours yourself \
    yourselves";

/// After the SMART stop list, without its archaic words and those above.
const VAGUE: &str = "able according across actually allow allows almost along already also although \
    always among another anybody anyone anything anyway anywhere appreciate appropriate around ask \
    asking associated available away become best better beyond brief cannot certain come comes \
    concerning consider considering contain containing contains corresponding currently definitely \
    different done eg either else enough especially etc even ever every everybody everyone everything \
    exactly example except far following get gets getting given gives go goes going got hello help hi \
    however ie instead keep know known knows least less let like likely little look looking looks \
    mainly many maybe mean mostly much necessary need needs neither never new next none nothing often \
    ok okay one ones onto others otherwise overall particular particularly per perhaps please plus \
    possible probably provides quite rather really regarding right said say says see seem seems seen \
    several since somebody someone something sometimes somewhere soon sorry specified specify still \
    sure take taken tell thank thanks think though throughout thus together toward towards try trying \
    unless upon us use used useful uses using usually various via want wants way well whatever \
    whenever whether whole whose wish within without wonder yes yet";

/// Whether a word is a stop word, and of which kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StopWordClass {
    /// Such as `on`. Indexed only in names, where it may be all that tells two tools apart.
    Grammar,
    /// Such as `need`. Has a low weight in a query.
    Vague,
    /// Any other word.
    Content,
}

impl StopWordClass {
    pub(crate) fn of(word: &str) -> Self {
        static WORDS: LazyLock<HashMap<&str, StopWordClass>> = LazyLock::new(|| {
            let grammar = GRAMMAR.split(' ').map(|word| (word, StopWordClass::Grammar));
            grammar.chain(VAGUE.split(' ').map(|word| (word, StopWordClass::Vague))).collect()
        });
        WORDS.get(word).copied().unwrap_or(Self::Content)
    }
}
