//! The operations that may still use an allocation.

use std::thread;

use smallvec::SmallVec;

use super::claims::Reservation;
use super::replays::Subscription;
use super::timeline::{Point, Turn};
use super::{Access, Mode, Use};
use crate::memory::Allocation;
use crate::{Result, lock};

/// With this many entries, those that are done are looked for and removed.
const FEW_ENTRIES: usize = 8;
/// With this many, a stream's new range is merged into the nearest of its others.
const MANY_ENTRIES: usize = 32;
/// After one stream has had to wait for another, this many uses of the allocation get a marker each. So memory that
/// goes back and forth is waited for exactly, and weights that are only read soon cost no events.
const MARKED_USES: u32 = 64;

pub(crate) struct Pending {
    entries: SmallVec<[Entry; 2]>,
    /// With this many entries, the driver is next asked which are done.
    poll_at: usize,
    /// How many more uses get a marker. `None` if all do.
    marked_uses: Option<u32>,
    pub(super) subscriptions: Vec<Subscription>,
    pub(super) reservations: Vec<Reservation>,
}

struct Entry {
    access: Access,
    point: Point,
}

impl Pending {
    pub fn new(marks_every_use: bool) -> Self {
        Self {
            entries: SmallVec::new(),
            poll_at: FEW_ENTRIES,
            marked_uses: (!marks_every_use).then_some(0),
            subscriptions: Vec::new(),
            reservations: Vec::new(),
        }
    }

    /// Makes the operation of `turn` follow the work that conflicts with `access`, and notes that it comes next.
    #[inline]
    pub(super) fn note(&mut self, turn: &mut Turn<'_>, access: Access) {
        if access.is_empty() {
            return;
        }
        if !self.subscriptions.is_empty() {
            self.detach_graphs(access, None);
        }
        // Most uses repeat one that their stream has made before, and conflict with no other stream's.
        let (mut repeated, mut has_conflict) = (None, false);
        for entry in &mut self.entries {
            if !entry.point.is_in(turn.stream) {
                has_conflict |= entry.access.conflicts_with(access);
            } else if entry.access == access {
                repeated = Some(entry);
            }
        }
        match repeated {
            Some(entry) if !has_conflict => {
                entry.point.number = turn.number;
                self.count_use(turn);
            }
            _ => {
                self.follow(turn, access);
                self.insert(access, turn.point());
            }
        }
    }

    /// Makes the operation of `turn` follow the entries that conflict with `access`. The caller must then note the
    /// operation, because this removes the entries that the operation both comes after and stands for.
    pub(super) fn follow(&mut self, turn: &mut Turn<'_>, access: Access) {
        let mut has_to_wait = false;
        self.entries.retain(|Entry { access: earlier, point }| {
            if point.is_in(turn.stream) {
                return !access.covers(*earlier);
            }
            if !earlier.conflicts_with(access) {
                return true;
            }
            has_to_wait |= turn.follow(point);
            !(point.is_known_done() || access.mode == Mode::Write && access.covers(*earlier))
        });
        if has_to_wait {
            self.expect_waits();
        }
        self.count_use(turn);
    }

    fn expect_waits(&mut self) {
        self.marked_uses = self.marked_uses.map(|_| MARKED_USES);
    }

    #[inline]
    fn count_use(&mut self, turn: &mut Turn<'_>) {
        turn.wants_marker |= self.marked_uses != Some(0);
        self.marked_uses = self.marked_uses.map(|left| left.saturating_sub(1));
    }

    pub(super) fn insert(&mut self, access: Access, point: Point) {
        // This comes first, because merging into an entry that is done would make its bytes busy again.
        self.remove_done();
        if self.entries.len() >= MANY_ENTRIES {
            let cost = |entry: &&mut Entry| {
                // All bytes of the union will wait for the new operation.
                let union = entry.access.union(access);
                (entry.access.mode != access.mode, union.end - union.start)
            };
            // A merged entry claims bytes whose earlier users it has not waited for, but those keep their entries.
            let own = self.entries.iter_mut().filter(|entry| entry.point.is_in(&point.stream));
            if let Some(nearest) = own.min_by_key(cost) {
                nearest.access = nearest.access.union(access);
                nearest.point.number = nearest.point.number.max(point.number);
                return;
            }
        }
        self.entries.push(Entry { access, point });
    }

    /// Asking the driver takes long, so that waits until the entries have doubled.
    fn remove_done(&mut self) {
        if self.entries.len() >= self.poll_at {
            self.entries.retain(|entry| !entry.point.is_done());
            self.poll_at = FEW_ENTRIES.max(2 * self.entries.len());
        } else if self.entries.len() >= MANY_ENTRIES {
            self.entries.retain(|entry| !entry.point.is_known_done());
            self.poll_at = self.poll_at.min(FEW_ENTRIES.max(2 * self.entries.len()));
        }
    }

    /// Whether another thread has claimed bytes that conflict with `uses`, which are all of this allocation.
    #[inline]
    pub(super) fn is_claimed_by_others(&self, uses: &[Use<'_>]) -> bool {
        self.reservations.iter().any(|other| other.blocks(uses, thread::current().id()))
    }

    /// The operations that conflict with `access` and are not known to be done, with the last of each stream only.
    pub fn unfinished(&mut self, access: Access) -> SmallVec<[Point; 2]> {
        self.detach_graphs(access, None);
        let mut points = SmallVec::<[Point; 2]>::new();
        let conflicting = self.entries.iter().filter(|entry| entry.access.conflicts_with(access));
        for Entry { point, .. } in conflicting.filter(|entry| !entry.point.is_known_done()) {
            match points.iter_mut().find(|other| other.is_in(&point.stream)) {
                Some(other) => other.number = other.number.max(point.number),
                None => points.push(point.clone()),
            }
        }
        points
    }

    /// The latest operation, unless others run beside it.
    pub fn last_user(&self) -> Option<&Point> {
        let last = self.entries.last()?;
        let comes_before = |entry: &Entry| {
            entry.point.is_in(&last.point.stream)
                || entry.access.conflicts_with(last.access)
                || entry.point.is_known_done()
        };
        self.entries.iter().all(comes_before).then_some(&last.point)
    }
}

impl Allocation {
    /// Blocks until the work that conflicts with `access` is done. The host takes turns with the streams as
    /// another stream would. The caller keeps new conflicting work away, with a borrow or a [`Claim`](super::Claim).
    pub fn wait_on_host(&self, access: Access) -> Result<()> {
        let mut pending = lock(&self.pending);
        pending.expect_waits();
        let points = pending.unfinished(access);
        // Uses that do not conflict go on meanwhile.
        drop(pending);
        points.iter().try_for_each(Point::wait_on_host)?;
        lock(&self.pending).entries.retain(|entry| !entry.point.is_known_done());
        Ok(())
    }
}
