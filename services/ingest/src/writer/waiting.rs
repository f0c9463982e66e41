//! One ledger's waiting writes, and which of them make the next group.

use std::collections::VecDeque;

use refold_engine::SETTINGS_AT_ONCE;
use refold_platform::http::Connection;
use refold_protocol::MAX_RECORDS;
use tokio::sync::oneshot;

use super::write::{Answer, Write};

/// A second commit would cost so few writes more than it saves.
const TOO_FEW_TO_SPLIT: usize = 16;

#[derive(Default)]
pub struct Waiting {
    writes: VecDeque<(Write, Caller)>,
    records: usize,
    /// The writes of the last group. Their senders are likely to be back.
    last_taken: usize,
    /// Told once so many writes are waiting.
    gathering: Option<(usize, oneshot::Sender<()>)>,
    takes_all: bool,
}

pub struct Caller {
    pub answer: oneshot::Sender<Answer>,
    pub connection: Connection,
}

/// The writes of one commit, and where each one's answer goes.
#[derive(Default)]
pub struct Group {
    pub writes: Vec<Write>,
    pub callers: Vec<Caller>,
    records: usize,
    settings: usize,
}

impl Waiting {
    pub fn requests(&self) -> usize {
        self.writes.len()
    }

    pub fn records(&self) -> usize {
        self.records
    }

    pub fn push(&mut self, write: Write, caller: Caller) {
        self.records += write.len();
        self.writes.push_back((write, caller));
        if let Some((_, gathered)) = self.gathering.take_if(|(wanted, _)| self.writes.len() >= *wanted) {
            let _ = gathered.send(());
        }
    }

    /// Ends once as many writes have come as the last group had. The next group takes them all.
    pub fn gather(&mut self) -> oneshot::Receiver<()> {
        let (gathered, receiver) = oneshot::channel();
        self.gathering = Some((self.writes.len() + self.last_taken, gathered));
        self.takes_all = true;
        receiver
    }

    /// It takes half of the senders at most. Left alone, they fall into one large group and one small, and the
    /// database waits while the large one's requests are read. Two equal groups keep both sides at work.
    pub fn next_group(&mut self) -> Option<Group> {
        let half = (self.writes.len() + self.last_taken).div_ceil(2).max(TOO_FEW_TO_SPLIT);
        let most = if std::mem::take(&mut self.takes_all) { self.writes.len() } else { half };
        let mut group = Group::default();
        while group.writes.len() < most
            && let Some((write, caller)) = self.writes.pop_front_if(|(next, _)| group.has_room_for(next))
        {
            group.records += write.len();
            group.settings += write.settings();
            group.writes.push(write);
            group.callers.push(caller);
        }
        self.records -= group.records;
        self.last_taken = group.writes.len();
        (!group.writes.is_empty()).then_some(group)
    }
}

impl Group {
    fn has_room_for(&self, next: &Write) -> bool {
        let fits = self.records + next.len() <= MAX_RECORDS && self.settings + next.settings() <= SETTINGS_AT_ONCE;
        self.writes.is_empty() || fits && next.may_join(&self.writes)
    }
}
