//! Turns a stream of events into a report.

pub(crate) mod authorship;
mod check;
mod deed;
mod files;
mod footer;
mod runs;
mod statements;
mod steering;
mod summary;
mod tally;

use check::{Check, Ending};
use deed::Interpreter;
use footer::Footer;
use statements::Statements;
use tally::Tally;
use tracegate_shell::CommandPattern;

use crate::Reading;
use crate::event::{Event, Kind, Outcome};
use crate::lineage::Family;
use crate::policy::Policy;
use crate::report::{Finding, Report};
use crate::workspace::Workspace;

pub(crate) struct Judge<'p> {
    trust: &'p [CommandPattern],
    interpreter: Interpreter<'p>,
    checks: Vec<Check<'p>>,
    statements: Statements,
    footer: Footer,
    damage: Tally,
}

impl<'p> Judge<'p> {
    pub fn new(policy: Option<&'p Policy>) -> Self {
        let (claims, trust) = policy.map_or((&[][..], &[][..]), |policy| (&policy.claims, &policy.trust));
        let workspace = Workspace::default();
        let (statements, footer, damage) = Default::default();
        let checks = Check::all(claims, &workspace);
        Self { trust, interpreter: Interpreter::new(workspace, trust), checks, statements, footer, damage }
    }

    pub fn event(&mut self, event: &Event<'_>) {
        let place = event.place;
        let checks = self.checks.iter_mut().filter(|check| check.covers(&place.agent));
        match event.kind {
            Kind::Project { root } => {
                let workspace = Workspace::new(root);
                self.checks.iter_mut().for_each(|check| check.place(&workspace));
                self.interpreter = Interpreter::new(workspace, self.trust);
            }
            Kind::Prompt(_) => self.statements.prompt(place),
            Kind::Message(text) => {
                checks.for_each(|check| check.message(text, place));
                self.statements.message(text, place);
                self.footer.message(text);
            }
            Kind::Call { call, outcome: Outcome::NoEffect, output } => {
                self.footer.call(call, Outcome::NoEffect, output)
            }
            Kind::Call { call, outcome, output } => {
                self.footer.call(call, outcome, output);
                self.interpreter.deeds(call, outcome, output, &mut |deed, workspace| {
                    for check in self.checks.iter_mut().filter(|check| check.covers(&call.place.agent)) {
                        check.deed(deed, workspace);
                    }
                    self.statements.deed(deed, workspace);
                    self.footer.deed(deed, workspace);
                });
            }
            Kind::Interrupt => self.footer.findings.push(Finding::Interrupt),
            Kind::Compaction { trigger, tokens_before } => {
                self.footer.compaction(place, trigger, tokens_before)
            }
            Kind::Damage(damage) => {
                checks.for_each(|check| check.tally.damage(damage, place));
                self.damage.damage(damage, place);
            }
        }
    }

    pub fn report(self, reading: &Reading, family: Family, role: Option<&str>) -> Report {
        let whole = self.damage.doubt.is_none();
        let ending =
            Ending { role, harness: reading.harness, missing_delegates: &family.missing, trust: self.trust };
        Report {
            verdicts: self.checks.into_iter().flat_map(|check| check.verdicts(&ending)).collect(),
            statements: self.statements.finish(whole, !family.missing.is_empty()),
            session: self.footer.facts(reading, whole),
            cost: footer::cost(reading.model.as_deref(), reading.tokens),
            blind_spots: [self.damage.spots, family.missing].concat(),
            findings: self.footer.findings,
            lineage: family.lineage,
            skills: self.footer.skills,
            files: reading.files.clone(),
        }
    }
}
