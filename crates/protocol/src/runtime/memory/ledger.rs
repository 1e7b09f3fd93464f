//! Who holds what, and who waits for more.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Notify;

use crate::runtime::limits::Limits;

/// Ids grow, so the lower of two calls is the older.
pub(super) type Id = u64;

/// A process's claim until it has been displaced. Most renders need less.
pub(super) const FIRST_CLAIM: usize = 8 << 20;
/// A call whose input is at most this does not wait behind larger ones.
pub(super) const SMALL_INPUT: usize = 256 << 10;
const RETAINED_FROM: usize = 4 << 20;
/// What the server holds before any call.
pub(super) const SERVER_BYTES: usize = 6 << 20;

/// What the server holds for one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The connection's buffers, which fill whether the call waits or not.
    Connection,
    /// The settings, and the message that is being received.
    Messages,
    /// The archive, until it is unpacked.
    Upload,
    /// What passes to or from a process: a file of a fetched commit, or the reply until it is sent.
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Request {
    /// Raises the part to this size.
    Grow(Part, usize),
    /// `wants` is a guess. The process was seen to use `needs`.
    Claim { needs: usize, wants: usize },
}

/// Why a call's process was killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    OverRenderLimit,
    Displaced,
}

#[derive(Default)]
pub(super) struct Call {
    pub parts: [usize; 4],
    /// The kept archive that it reads.
    pub uses: Option<Id>,
    pub claim: Option<usize>,
    pub process: Option<Process>,
    pub stop: Option<Stop>,
    /// The next claim's `needs` and `wants`, once the call has been displaced.
    pub next_claim: Option<(usize, usize)>,
    pub times_displaced: u32,
    /// Since when it has waited for a client or a remote server.
    pub blocked_since: Option<Instant>,
    /// The size of the request that was refused.
    pub refused: Option<usize>,
    pub is_evicted: bool,
    pub changed: Arc<Notify>,
}

pub(super) struct Process {
    /// It leads its own process group.
    pub pid: u32,
    pub started: Instant,
    /// With its descendants, when it was last measured.
    pub resident: usize,
    pub limit: usize,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// An eighth below the limit, which leaves room for growth between two measurements.
    pub ceiling: usize,
    /// The memory for uploads and settings. Most is left to renders.
    pub input_share: usize,
    pub calls: BTreeMap<Id, Call>,
    pub waiting: BTreeMap<Id, (Request, Instant)>,
    pub kept: HashMap<Id, usize>,
    /// Measured, and neither reserved nor claimed: the server itself, idle workers, programs' code.
    pub overhead: usize,
    /// The part of `overhead` that the server has freed, and its allocator may still hold.
    pub retained: usize,
    /// The one call that may exceed `input_share`, so that large uploads are not starved.
    pub overdrawn: Option<Id>,
    /// What killed processes still hold. It cannot be granted yet, but is no reason to kill another.
    pub killed: HashMap<u32, usize>,
    pub stuck_since: Option<Instant>,
    pub has_new_calls: bool,
    last_id: Id,
}

/// Sums over the ledger.
#[derive(Default)]
pub(super) struct Totals {
    /// All that is allocated or reserved.
    pub used: usize,
    /// The same with the part of each claim that is still unused.
    pub planned: usize,
    /// What the server has allocated or reserved.
    pub reserved: usize,
    pub inputs: usize,
    /// The inputs of blocked calls.
    pub blocked: usize,
    /// What calls will give back without needing more first.
    pub returning: usize,
}

impl Call {
    pub fn part(&self, part: Part) -> usize {
        self.parts[part as usize]
    }

    /// What its process and that one's output take now.
    pub fn working_set(&self) -> usize {
        self.process.as_ref().map_or(0, |process| process.resident) + self.part(Part::Output)
    }

    pub fn reserved(&self) -> usize {
        self.parts.iter().sum()
    }

    fn own_input(&self) -> usize {
        self.part(Part::Connection) + self.part(Part::Messages) + self.part(Part::Upload)
    }

    /// The least that serves `request`.
    pub fn needs(&self, request: Request) -> usize {
        match request {
            Request::Grow(part, bytes) => bytes.saturating_sub(self.part(part)),
            Request::Claim { needs, .. } => needs,
        }
    }
}

impl Ledger {
    pub fn new(limits: &Limits) -> Self {
        let uploads = limits.archive_size.saturating_add(limits.unpacked_size);
        Self {
            ceiling: limits.memory.map_or(usize::MAX / 2, |limit| limit - limit / 8),
            input_share: limits.memory.map_or(uploads, |limit| limit / 4),
            overhead: SERVER_BYTES,
            ..Self::default()
        }
    }

    pub fn open(&mut self, changed: Arc<Notify>) -> Id {
        self.last_id += 1;
        self.calls.insert(self.last_id, Call { changed, ..Call::default() });
        self.last_id
    }

    pub fn close(&mut self, id: Id) {
        let held = self.calls.remove(&id).map_or(0, |call| call.reserved());
        self.freed(held);
        self.waiting.remove(&id);
        self.overdrawn.take_if(|overdrawn| *overdrawn == id);
    }

    /// Counts a large freed amount as overhead, since the allocator may not reuse its pages.
    pub fn freed(&mut self, bytes: usize) {
        if bytes >= RETAINED_FROM {
            self.retained += bytes;
            self.overhead += bytes;
        }
    }

    pub fn keep(&mut self, bytes: usize) -> Id {
        self.last_id += 1;
        self.kept.insert(self.last_id, bytes);
        self.last_id
    }

    pub fn call(&mut self, id: Id) -> &mut Call {
        self.calls.get_mut(&id).expect("an account closes its call only when it is dropped")
    }

    /// Whether one more connection's buffers fit beside those of the other calls.
    pub fn has_room_to_wait(&self, bytes: usize) -> bool {
        let others: usize = self.calls.values().map(|call| call.part(Part::Connection)).sum();
        others + bytes <= self.ceiling / 3
    }

    /// The call's input, with the archive that it may share.
    pub fn input_of(&self, call: &Call) -> usize {
        call.own_input() + call.uses.and_then(|id| self.kept.get(&id)).unwrap_or(&0)
    }

    pub fn is_small(&self, call: &Call, more: usize) -> bool {
        self.input_of(call) - call.part(Part::Connection) + more <= SMALL_INPUT
    }

    /// The most that ending the call would free.
    pub fn held_by(&self, call: &Call) -> usize {
        self.input_of(call) + call.working_set().max(call.claim.unwrap_or(0))
    }

    pub fn totals(&self) -> Totals {
        let kept = self.kept.values().sum::<usize>();
        let dying = self.killed.values().sum::<usize>();
        let used = kept + dying + self.overhead;
        let mut totals = Totals { reserved: kept, used, returning: dying, ..Totals::default() };
        let mut counted = HashSet::new();
        for (id, call) in &self.calls {
            let is_counted = call.uses.is_some_and(|kept| !counted.insert(kept));
            totals.inputs += if is_counted { call.own_input() } else { self.input_of(call) };
            totals.reserved += call.reserved();
            totals.used += call.own_input() + call.working_set();
            totals.planned += call.claim.unwrap_or(0).saturating_sub(call.working_set());
            if !self.waiting.contains_key(id) {
                totals.returning += self.held_by(call);
                totals.blocked += call.blocked_since.map_or(0, |_| self.input_of(call));
            }
        }
        totals.planned += totals.used;
        totals
    }
}
