//! Local variables, and which of their values reaches each use.

use rustc_hash::FxHashMap;

use super::{Builder, Expr, FILE, Id, Member, NOTHING, Name, ScopeId, Space};
use crate::EdgeKind;
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameKind {
    Block,
    /// Its body runs at some other time than the code around it.
    Function,
    /// Names that no variable binds are looked up in the scope.
    Items(ScopeId),
    /// Its variables become the scope's members, and functions inside it do not see them.
    ClassBody(ScopeId),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct FrameId(u32);

struct Frame {
    kind: FrameKind,
    outer: Option<FrameId>,
    lookup: ScopeId,
}

struct Variable {
    frame: FrameId,
    name: Name,
    space: Space,
    /// What it holds at the statement being lowered, and all that it ever held.
    now: Id,
    ever: Id,
    /// It has a declared type, which assignments do not change.
    is_fixed: bool,
    /// It stands for a definition or an import, so a use of it is a reference.
    is_named: bool,
}

pub(super) struct Variables {
    frames: Vec<Frame>,
    current: FrameId,
    all: Vec<Variable>,
    by_name: FxHashMap<(FrameId, Name, Space), usize>,
    /// Each assignment of the open arms, with the value that it replaced.
    undo: Vec<(usize, Id)>,
    top_level: Option<ScopeId>,
}

/// What one way through a branching statement assigned.
#[derive(Clone, Default)]
pub(crate) struct Arm(FxHashMap<usize, Id>);

impl Default for Variables {
    fn default() -> Self {
        let frames = vec![Frame { kind: FrameKind::Items(FILE), outer: None, lookup: FILE }];
        let (current, all, by_name, undo) = Default::default();
        Self { frames, current, all, by_name, undo, top_level: None }
    }
}

impl Variables {
    /// Also says whether a function's boundary lies between here and the variable.
    fn find(&self, name: Name, space: Space) -> Option<(usize, bool)> {
        let (mut next, mut is_captured) = (Some(self.current), false);
        while let Some(id) = next {
            let frame = &self.frames[id.0 as usize];
            let is_hidden = is_captured && matches!(frame.kind, FrameKind::ClassBody(_));
            if let Some(position) = self.by_name.get(&(id, name, space)).filter(|_| !is_hidden) {
                return Some((*position, is_captured));
            }
            is_captured |= frame.kind == FrameKind::Function;
            next = frame.outer;
        }
        None
    }
}

impl<'a> Builder<'a> {
    pub fn frame(&self) -> FrameId {
        self.variables.current
    }

    /// The innermost scope that lookups go to.
    pub fn lookup_scope(&self) -> ScopeId {
        self.variables.frames[self.frame().0 as usize].lookup
    }

    /// Returns the frame that was current, to [`Self::resume`] afterwards.
    pub fn open(&mut self, kind: FrameKind) -> FrameId {
        let (outer, lookup) =
            (self.frame(), if let FrameKind::Items(scope) = kind { scope } else { self.lookup_scope() });
        self.variables.current = FrameId(self.variables.frames.len() as u32);
        self.variables.frames.push(Frame { kind, outer: Some(outer), lookup });
        outer
    }

    /// Like [`Self::open`], for an item that sees no variable around it.
    pub fn open_apart(&mut self, scope: ScopeId) -> FrameId {
        let outer = self.open(FrameKind::Items(scope));
        self.variables.frames[self.variables.current.0 as usize].outer = None;
        outer
    }

    pub fn resume(&mut self, frame: FrameId) -> FrameId {
        std::mem::replace(&mut self.variables.current, frame)
    }

    /// The value of a name, without a trace in the graph.
    pub fn value_of(&mut self, name: &'a str, space: Space) -> Id {
        self.find(name, space).0
    }

    /// The value of a name that the source uses.
    pub fn read(&mut self, name: Node<'a>, space: Space) -> Id {
        let (value, is_named) = self.find(name.text(), space);
        if is_named { self.site(EdgeKind::Reference, name, value) } else { value }
    }

    pub fn variable(&mut self, name: &'a str, space: Space) -> Option<Id> {
        let name = self.name(name);
        self.variables.find(name, space).map(|found| self.held(found))
    }

    fn find(&mut self, name: &'a str, space: Space) -> (Id, bool) {
        let name = self.name(name);
        match self.variables.find(name, space) {
            Some(found) => (self.held(found), self.variables.all[found.0].is_named),
            None => (self.add(Expr::Lookup(self.lookup_scope(), name, space)), true),
        }
    }

    /// A file's top level has run to its end by the time that its functions are called.
    fn held(&self, (position, is_captured): (usize, bool)) -> Id {
        let variable = &self.variables.all[position];
        if is_captured && variable.frame != FrameId::default() { variable.ever } else { variable.now }
    }

    /// Makes a variable in the current frame, which assignments can change.
    pub fn declare(&mut self, name: &'a str, space: Space, value: Id) {
        self.set(name, space, value, false);
    }

    /// Like [`Self::declare`], for a variable that outlives its block.
    pub fn declare_in_function(&mut self, name: &'a str, value: Id) {
        let block = self.frame();
        while let Frame { kind: FrameKind::Block, outer: Some(outer), .. } =
            self.variables.frames[self.frame().0 as usize]
        {
            self.resume(outer);
        }
        self.declare(name, Space::Value, value);
        self.resume(block);
    }

    /// Makes a variable in the current frame that keeps this type.
    pub fn declare_fixed(&mut self, name: &'a str, space: Space, value: Id) {
        self.set(name, space, value, true);
    }

    /// Like [`Self::declare`], for an import or a definition.
    pub fn declare_named(&mut self, name: &'a str, space: Space, value: Id) {
        let position = self.set(name, space, value, false);
        self.variables.all[position].is_named = true;
    }

    fn set(&mut self, name: &'a str, space: Space, value: Id, is_fixed: bool) -> usize {
        let (frame, name) = (self.frame(), self.name(name));
        let Variables { all, by_name, .. } = &mut self.variables;
        let position = *by_name.entry((frame, name, space)).or_insert_with(|| {
            all.push(Variable { frame, name, space, now: NOTHING, ever: NOTHING, is_fixed, is_named: false });
            all.len() - 1
        });
        if is_fixed || !all[position].is_fixed {
            all[position].is_fixed = is_fixed;
            self.store(position, value);
        }
        self.variables.all[position].is_named = matches!(self.expr(value), Expr::Defined(..));
        position
    }

    /// Changes the variable of that name, in whichever frame it is. Says whether there is one.
    pub fn assign(&mut self, name: &'a str, value: Id) -> bool {
        let name = self.name(name);
        let Some((position, is_captured)) = self.variables.find(name, Space::Value) else { return false };
        let Variable { now, is_fixed, .. } = self.variables.all[position];
        if !is_fixed {
            let value = if is_captured { self.either(now, value) } else { value };
            self.store(position, value);
        }
        true
    }

    /// For the rest of the arm, as after a check of the variable's type.
    pub fn narrow(&mut self, name: &'a str, value: Id) {
        let name = self.name(name);
        if let Some((position, false)) = self.variables.find(name, Space::Value) {
            let Variables { all, undo, .. } = &mut self.variables;
            undo.push((position, std::mem::replace(&mut all[position].now, value)));
        }
    }

    fn store(&mut self, position: usize, value: Id) {
        let Variable { now, ever, is_fixed, .. } = self.variables.all[position];
        let ever = if is_fixed { value } else { self.either(ever, value) };
        self.variables.undo.push((position, now));
        let variable = &mut self.variables.all[position];
        (variable.now, variable.ever) = (value, ever);
    }

    /// Returns a mark for [`Self::close_arm`].
    pub fn open_arm(&self) -> usize {
        self.variables.undo.len()
    }

    /// Takes back what the arm assigned.
    pub fn close_arm(&mut self, mark: usize) -> Arm {
        let mut arm = Arm::default();
        for (position, before) in self.variables.undo.drain(mark..).rev() {
            arm.0.entry(position).or_insert(std::mem::replace(&mut self.variables.all[position].now, before));
        }
        arm
    }

    /// One of the arms was taken. An empty one stands for taking none.
    pub fn join(&mut self, arms: Vec<Arm>) {
        let count = arms.len();
        let mut assigned: Vec<(usize, Id)> = arms.into_iter().flat_map(|arm| arm.0).collect();
        assigned.sort_unstable();
        for values in assigned.chunk_by(|left, right| left.0 == right.0) {
            let (position, before) = (values[0].0, self.variables.all[values[0].0].now);
            let kept = if values.len() < count { before } else { NOTHING };
            let joined = values.iter().fold(kept, |all, (_, value)| self.either(all, *value));
            self.variables.undo.push((position, before));
            self.variables.all[position].now = joined;
        }
    }

    /// The top level's variables become members of this scope.
    pub fn keep_top_level_in(&mut self, scope: ScopeId) {
        self.variables.frames[0] = Frame { kind: FrameKind::Items(scope), outer: None, lookup: scope };
        self.variables.top_level = Some(scope);
    }

    pub(super) fn publish_variables(&mut self) {
        let Variables { all, frames, top_level, .. } = &self.variables;
        self.code.members.extend(all.iter().filter_map(|variable| {
            let scope = match frames[variable.frame.0 as usize].kind {
                FrameKind::ClassBody(class) => class,
                _ if variable.frame == FrameId::default() => (*top_level)?,
                _ => return None,
            };
            let Variable { name, space, now: value, is_fixed, .. } = *variable;
            Some(Member { scope, name, space, is_fallback: !is_fixed, value })
        }));
    }
}
