//! Which waiting call gets memory next.

use super::ledger::{Call, FIRST_CLAIM, Id, Ledger, Part, Request, SMALL_INPUT, Totals};

impl Ledger {
    /// Serves the oldest calls first. Small requests overtake those that do not fit yet.
    pub fn grant_waiting(&mut self) {
        if self.waiting.is_empty() {
            self.stuck_since = None;
            return;
        }
        let mut totals = self.totals();
        let (mut is_input_behind, mut is_claim_behind) = (false, false);
        for (id, (request, _)) in self.waiting.clone() {
            let needs = self.calls[&id].needs(request);
            let free = self.ceiling.saturating_sub(totals.planned);
            let free_later =
                self.ceiling.saturating_sub(totals.planned.saturating_sub(totals.returning));
            // A request blocks later ones only if running calls will free enough for it.
            let is_granted = match request {
                Request::Grow(Part::Output, _) => totals.used + needs <= self.ceiling,
                Request::Grow(..) => {
                    let is_granted = needs <= free
                        && self.admits_input(id, needs, &totals, is_input_behind, free_later);
                    is_input_behind |= !is_granted && needs <= free_later;
                    is_granted
                }
                Request::Claim { wants, .. } => {
                    let least = if wants <= free_later { wants } else { needs };
                    let is_granted = least <= free && (!is_claim_behind || wants <= FIRST_CLAIM);
                    is_claim_behind |= !is_granted && least <= free_later;
                    is_granted
                }
            };
            if is_granted {
                self.waiting.remove(&id);
                let call = self.call(id);
                match request {
                    Request::Grow(part, bytes) => call.parts[part as usize] = bytes,
                    Request::Claim { wants, .. } => call.claim = Some(wants.min(free)),
                }
                call.changed.notify_waiters();
                (totals, self.stuck_since) = (self.totals(), None);
            }
        }
    }

    fn admits_input(
        &mut self,
        id: Id,
        bytes: usize,
        totals: &Totals,
        is_behind: bool,
        free_later: usize,
    ) -> bool {
        let call = &self.calls[&id];
        let active = totals.inputs.saturating_sub(totals.blocked);
        let is_in_share = active + bytes <= self.input_share && !is_behind;
        // Grant admitted calls small requests, so they finish.
        let is_small =
            bytes <= SMALL_INPUT && (call.part(Part::Messages) > 0 || self.is_small(call, bytes));
        if (is_small || is_in_share) && totals.inputs + bytes <= self.input_share.saturating_mul(2)
        {
            return true;
        }
        let is_stuck = |other: Id| {
            let request = self.waiting.get(&other);
            request.is_some_and(|(request, _)| self.calls[&other].needs(*request) > free_later)
        };
        let is_vacant = self.overdrawn.is_none_or(is_stuck) || totals.inputs <= self.input_share;
        // An upload that has begun still needs room to be unpacked.
        let is_uploading =
            |call: &Call| call.part(Part::Upload) > 0 && call.blocked_since.is_none();
        let is_next =
            is_uploading(call) || !self.calls.range(..id).any(|(_, older)| is_uploading(older));
        let may_overdraw = self.overdrawn == Some(id) || is_vacant && is_next && !is_behind;
        if may_overdraw {
            self.overdrawn = Some(id);
        }
        may_overdraw
    }
}
