//! Puts files in a reading order, given what each needs. It knows nothing of paths or snapshots.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::FileRole;

pub struct Order {
    /// The files, first to last.
    pub files: Vec<usize>,
    /// For each file, a number that only the files in one cycle with it share.
    pub cycle: Vec<usize>,
}

/// `needs` has the files that each file uses. Generated files come last, whoever uses them.
pub fn arrange(roles: &[FileRole], needs: &[Vec<usize>]) -> Order {
    let is_written = |file: &usize| roles[*file] != FileRole::Generated;
    let kept = |file: usize| {
        needs[file].iter().copied().filter(|need| is_written(&file) && is_written(need)).collect()
    };
    let needs: Vec<Vec<usize>> = (0..roles.len()).map(kept).collect();

    let mut by_role: Vec<usize> = (0..roles.len()).collect();
    by_role.sort_by_key(|file| roles[*file]);
    let cycles = cycles(&needs, &by_role);
    let mut cycle = vec![0; roles.len()];
    for (number, members) in cycles.iter().enumerate() {
        members.iter().for_each(|file| cycle[*file] = number);
    }
    let outside = |(number, members): (usize, &Vec<usize>)| {
        let needed = members.iter().flat_map(|file| &needs[*file]).map(|need| cycle[*need]);
        needed.filter(|other| *other != number).collect()
    };
    let needs: Vec<Vec<usize>> = cycles.iter().enumerate().map(outside).collect();
    let ranks: Vec<_> =
        cycles.iter().filter_map(|members| members.iter().map(|file| (roles[*file], *file)).min()).collect();

    let mut order = needs_first(&needs, &ranks);
    move_tests(&mut order, &needs, |number| ranks[number].0 == FileRole::Test);
    Order { files: order.into_iter().flat_map(|number| cycles[number].iter().copied()).collect(), cycle }
}

fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut back = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|to| back[*to].push(from));
    }
    back
}

/// The unseen nodes that `root` leads to, each after those that it was the first to lead to.
fn depth_first(edges: &[Vec<usize>], root: usize, seen: &mut [bool]) -> Vec<usize> {
    let (mut finished, mut path) = (Vec::new(), Vec::new());
    let mut next = Some(root);
    loop {
        match next {
            Some(node) if !std::mem::replace(&mut seen[node], true) => path.push((node, edges[node].iter())),
            Some(_) => {}
            None => finished.extend(path.pop().map(|(node, _)| node)),
        }
        let Some((_, onward)) = path.last_mut() else { return finished };
        next = onward.next().copied();
    }
}

/// Kosaraju's strongly connected components. Within one, only the edges that close a cycle point forwards.
fn cycles(needs: &[Vec<usize>], roots: &[usize]) -> Vec<Vec<usize>> {
    let mut seen = vec![false; needs.len()];
    let finished: Vec<usize> = roots.iter().flat_map(|root| depth_first(needs, *root, &mut seen)).collect();
    let mut finish_time = vec![0; needs.len()];
    finished.iter().enumerate().for_each(|(time, file)| finish_time[*file] = time);

    let (users, mut seen) = (reversed(needs), vec![false; needs.len()]);
    let found = finished.iter().rev().map(|root| depth_first(&users, *root, &mut seen));
    let mut cycles: Vec<_> = found.filter(|members| !members.is_empty()).collect();
    cycles.iter_mut().for_each(|members| members.sort_unstable_by_key(|file| finish_time[*file]));
    cycles
}

/// Kahn's order: of the nodes whose needs are met, always the one of the lowest rank.
fn needs_first(needs: &[Vec<usize>], ranks: &[impl Ord + Copy]) -> Vec<usize> {
    let (users, mut unmet): (_, Vec<_>) = (reversed(needs), needs.iter().map(Vec::len).collect());
    let ranked = |node: usize| Reverse((ranks[node], node));
    let mut ready: BinaryHeap<_> = (0..needs.len()).filter(|node| unmet[*node] == 0).map(ranked).collect();
    let mut order = Vec::with_capacity(needs.len());
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for &user in &users[node] {
            unmet[user] -= 1;
            ready.extend((unmet[user] == 0).then(|| ranked(user)));
        }
    }
    order
}

/// Moves each test up to the last file that it needs, and takes its helpers along. Needs stay first.
fn move_tests(order: &mut [usize], needs: &[Vec<usize>], is_test: impl Fn(usize) -> bool) {
    let mut slots: Vec<Option<usize>> = vec![None; needs.len()];
    for (position, &node) in order.iter().enumerate() {
        let last_need = needs[node].iter().filter_map(|need| slots[*need]).max();
        slots[node] = if is_test(node) { last_need } else { Some(position) };
    }
    let mut earliest_user = vec![usize::MAX; needs.len()];
    for (position, &node) in order.iter().enumerate().rev() {
        let slot = *slots[node].get_or_insert(position.min(earliest_user[node]));
        needs[node].iter().for_each(|need| earliest_user[*need] = earliest_user[*need].min(slot));
    }
    order.sort_by_key(|node| slots[*node]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::FileRole::{Configuration, Generated, Interface, Logic, Test};
    use super::*;

    fn order_of(files: &[(FileRole, &[usize])]) -> Vec<usize> {
        let (roles, needs): (Vec<_>, Vec<_>) =
            files.iter().map(|(role, needs)| (*role, needs.to_vec())).unzip();
        arrange(&roles, &needs).files
    }

    #[test]
    fn roles_decide_only_where_no_need_does() {
        assert_eq!(order_of(&[(Configuration, &[]), (Logic, &[]), (Interface, &[])]), [2, 1, 0]);
        assert_eq!(order_of(&[(Configuration, &[]), (Logic, &[0]), (Interface, &[1])]), [0, 1, 2]);
        assert_eq!(order_of(&[(Generated, &[]), (Logic, &[0])]), [1, 0]);
    }

    #[test]
    fn a_test_and_its_helper_follow_what_it_tests() {
        let files: [(_, &[usize]); 5] =
            [(Logic, &[]), (Logic, &[0]), (Test, &[]), (Test, &[0, 2]), (Test, &[])];
        assert_eq!(order_of(&files), [0, 2, 3, 1, 4]);
    }

    #[test]
    fn a_long_cycle_takes_no_stack_and_is_cut_once() {
        let needs: Vec<_> = (0..100_000).map(|file| vec![(file + 1) % 100_000]).collect();
        assert!(arrange(&vec![Logic; needs.len()], &needs).files.into_iter().eq((0..100_000).rev()));
    }

    fn leads_to(needs: &[Vec<usize>], roles: &[FileRole], from: usize, to: usize) -> bool {
        let mut reached = vec![from];
        for _ in needs {
            let onward = reached.iter().flat_map(|file| needs[*file].clone());
            reached.extend(onward.filter(|file| roles[*file] != Generated).collect::<Vec<_>>());
            reached.sort_unstable();
            reached.dedup();
        }
        reached.contains(&to)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_file_comes_once_and_after_what_it_needs_unless_that_needs_it_too(
            files in prop::collection::vec((prop::sample::select(FileRole::ALL), prop::collection::vec(0..99usize, 0..3)), 1..14),
        ) {
            let roles: Vec<_> = files.iter().map(|(role, _)| *role).collect();
            let needs: Vec<Vec<_>> = files.iter().map(|(_, needs)| needs.iter().map(|need| need % files.len()).collect()).collect();
            let Order { files: order, cycle } = arrange(&roles, &needs);

            let mut sorted = order.clone();
            sorted.sort_unstable();
            prop_assert!(sorted.into_iter().eq(0..files.len()));
            prop_assert!(order.iter().map(|file| roles[*file] == Generated).is_sorted());
            let step = |file| order.iter().position(|other| *other == file);
            for file in (0..files.len()).filter(|file| roles[*file] != Generated) {
                for &need in needs[file].iter().filter(|need| roles[**need] != Generated) {
                    let is_cycle = leads_to(&needs, &roles, need, file);
                    prop_assert_eq!(cycle[file] == cycle[need], is_cycle);
                    prop_assert!(is_cycle || step(need) < step(file));
                }
            }
        }
    }
}
