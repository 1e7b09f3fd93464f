//! One call's share of the budget.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Notify;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result, size};

use super::ledger::{Call, FIRST_CLAIM, Id, Ledger, Part, Process, Request, Stop};
use super::shortage::INPUT_PATIENCE;
use super::{Budget, Kept, over_render_limit};

/// Reserving a smaller file would cost more than it protects.
const LARGE_FILE: usize = 256 << 10;

/// Releases its reservations on drop. It makes one request at a time.
pub(crate) struct Account {
    budget: Arc<Budget>,
    id: Id,
    changed: Arc<Notify>,
}

/// Room for the call's processes, one at a time. Given back on drop.
pub(crate) struct Claim<'a>(&'a Account);

/// Counts a process against its call until it is dropped.
pub(crate) struct Watch<'a>(&'a Account);

/// Marks a call as waiting for a client or a remote server until it is dropped.
pub(crate) struct Blocked<'a>(&'a Account);

/// Withdraws a request on drop, since a cancelled call runs only destructors.
struct Waiting<'a>(&'a Account);

impl Account {
    pub fn open(budget: &Arc<Budget>) -> Self {
        let (changed, mut ledger) = (Arc::new(Notify::new()), budget.ledger.lock());
        if !std::mem::replace(&mut ledger.has_new_calls, true) {
            budget.monitor.get().inspect(|monitor| monitor.unpark());
        }
        Self { id: ledger.open(changed.clone()), budget: Arc::clone(budget), changed }
    }

    /// Reserves the connection's buffers, or fails at once.
    pub fn connect(&self, bytes: usize) -> Result<()> {
        let mut ledger = self.budget.ledger.lock();
        if !ledger.has_room_to_wait(bytes) {
            let what = format!("{} calls are open, and no more can wait", ledger.calls.len() - 1);
            return Err(self.budget.refusal(Code::Queue, what));
        }
        ledger.call(self.id).parts[Part::Connection as usize] = bytes;
        Ok(())
    }

    /// Waits until `part` may be `bytes` large.
    pub async fn grow(&self, part: Part, bytes: usize) -> Result<()> {
        self.request(Request::Grow(part, bytes)).await
    }

    /// Blocks until a file of `size` fits, beside Git's copy of it. The room is the call's
    /// [`Part::Output`]. Fails once the call has no claim, since a blocking task is not cancelled.
    pub fn make_room_for_file(&self, size: usize) -> Result<()> {
        if size < LARGE_FILE {
            self.set(Part::Output, 0);
            return Ok(());
        }
        let ended = self.until(|ledger| ledger.call(self.id).claim.is_none().then_some(()));
        tokio::runtime::Handle::current().block_on(async {
            tokio::select! {
                biased;
                () = ended => Err(Diagnostic::public(Code::Cancelled, "the call has ended")),
                result = self.grow(Part::Output, 2 * size) => result,
            }
        })
    }

    /// Corrects an estimate, even past the limit.
    pub fn set(&self, part: Part, bytes: usize) {
        self.change(|call| call.parts[part as usize] = bytes);
    }

    pub fn uses(&self, kept: &Kept) {
        self.change(|call| call.uses = Some(kept.id));
    }

    /// Whether the call holds too little to keep others waiting.
    pub fn is_small(&self) -> bool {
        let ledger = self.budget.ledger.lock();
        ledger.is_small(&ledger.calls[&self.id], 0)
    }

    /// Releases everything but the reply's `bytes`.
    pub fn replying(&self, bytes: usize) {
        self.change(|call| {
            (call.parts, call.uses) = ([0; 4], None);
            call.parts[Part::Output as usize] = bytes;
        });
    }

    pub async fn claim(&self) -> Result<Claim<'_>> {
        let claim = Claim(self);
        self.request(self.next_claim()).await.map(|()| claim)
    }

    /// Runs `work` within a claim, and again if it is displaced.
    pub async fn with_claim<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl Fn() -> F,
    ) -> Result<T> {
        loop {
            let claim = self.claim().await?;
            let result = work().await;
            if !claim.was_displaced() || result.is_ok() {
                return result;
            }
        }
    }

    /// A claim, unless it would have to wait.
    pub fn try_claim(&self) -> Option<Claim<'_>> {
        let (request, mut ledger) = (self.next_claim(), self.budget.ledger.lock());
        ledger.waiting.insert(self.id, (request, Instant::now()));
        ledger.grant_waiting();
        ledger.waiting.remove(&self.id).is_none().then(|| Claim(self))
    }

    /// Measures the process group that `pid` leads, and kills it if it is displaced or holds more
    /// than `limit`. See [`Self::stopped`].
    pub fn watch(&self, pid: Option<u32>, limit: usize) -> Watch<'_> {
        let process = pid.map(|pid| Process { pid, started: Instant::now(), resident: 0, limit });
        self.budget.ledger.lock().call(self.id).process = process;
        Watch(self)
    }

    /// Returns when a watched process has been killed.
    pub async fn stopped(&self) -> Diagnostic {
        self.until(|ledger| self.why_stopped(ledger.call(self.id))).await
    }

    pub fn blocked(&self) -> Blocked<'_> {
        self.change(|call| call.blocked_since = Some(Instant::now()));
        Blocked(self)
    }

    /// Returns when the call is evicted: it is blocked, and holds memory that other calls need.
    pub async fn evicted(&self) -> Diagnostic {
        self.until(|ledger| ledger.call(self.id).is_evicted.then_some(())).await;
        let seconds = INPUT_PATIENCE.as_secs();
        let what = format!("nothing came for {seconds} s, and other calls need this one's memory");
        self.budget.refusal(Code::Limit, what)
    }

    /// A note for the error of a call that waited for memory or was displaced.
    pub fn shortage_note(&self) -> Option<String> {
        let mut ledger = self.budget.ledger.lock();
        (ledger.waiting.contains_key(&self.id) || ledger.call(self.id).times_displaced > 0)
            .then(|| format!("the call had to wait for memory: {}", self.budget.advice()))
    }

    async fn request(&self, request: Request) -> Result<()> {
        let _waiting = Waiting(self);
        self.budget.update(|ledger| {
            ledger.waiting.insert(self.id, (request, Instant::now()));
            if ledger.call(self.id).needs(request) > ledger.ceiling {
                ledger.refuse(self.id);
            }
        });
        self.until(|ledger| {
            let is_answered = !ledger.waiting.contains_key(&self.id);
            let call = ledger.call(self.id);
            let refusal = call.refused.take().map(|bytes| {
                let what = match request {
                    Request::Claim { .. } => format!("the render needs {} or more", size(bytes)),
                    Request::Grow(..) => format!("the call needs another {}", size(bytes)),
                };
                self.budget.refusal(Code::Limit, format!("{what}, which cannot be freed for it"))
            });
            refusal.or(self.why_stopped(call)).map(Err).or(is_answered.then_some(Ok(())))
        })
        .await
    }

    fn next_claim(&self) -> Request {
        let next = self.budget.ledger.lock().call(self.id).next_claim;
        let (needs, wants) = next.unwrap_or((FIRST_CLAIM / 8, FIRST_CLAIM));
        Request::Claim { needs, wants }
    }

    fn why_stopped(&self, call: &Call) -> Option<Diagnostic> {
        call.stop.map(|stop| match stop {
            Stop::OverRenderLimit => over_render_limit(&self.budget.limits),
            Stop::Displaced => self.budget.refusal(Code::Limit, "the memory was used up"),
        })
    }

    fn change(&self, change: impl FnOnce(&mut Call)) {
        self.budget.update(|ledger| {
            let call = ledger.call(self.id);
            let before = call.reserved();
            change(call);
            let freed = before.saturating_sub(call.reserved());
            ledger.freed(freed);
        });
    }

    async fn until<T>(&self, mut check: impl FnMut(&mut Ledger) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = check(&mut self.budget.ledger.lock()) {
                return found;
            }
            changed.await;
        }
    }
}

impl Claim<'_> {
    /// Gives the claim back, and says whether the work was displaced and should start again.
    pub fn was_displaced(self) -> bool {
        let is_displaced =
            self.0.budget.ledger.lock().call(self.0.id).stop == Some(Stop::Displaced);
        if is_displaced {
            self.0.budget.metrics.restarted("memory");
        }
        is_displaced
    }
}

impl Watch<'_> {
    /// Stops watching, and says why if the process has been killed.
    pub fn end(self) -> Option<Diagnostic> {
        let account = self.0;
        drop(self);
        account.why_stopped(account.budget.ledger.lock().call(account.id))
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.budget.update(|ledger| ledger.close(self.id));
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.change(|call| (call.claim, call.stop) = (None, None));
        self.0.changed.notify_waiters();
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut ledger = self.0.budget.ledger.lock();
        // A worker keeps its memory. The next measurement corrects this for one that has ended.
        ledger.overhead +=
            ledger.call(self.0.id).process.take().map_or(0, |process| process.resident);
    }
}

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        self.0.change(|call| call.blocked_since = None);
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.budget.update(|ledger| ledger.waiting.remove(&self.0.id));
    }
}
