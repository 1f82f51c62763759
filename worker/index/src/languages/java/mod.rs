//! Java: its packages and the parts of its library that hand values on.

mod declarations;
mod expressions;
mod outline;

pub(super) use declarations::lower;
pub(super) use outline::rule;

use super::Shape::{self, First, Given, Inner, Last, Of, Returned, Same};
use super::dialect::{Dialect, is_among};
use crate::code::{CALLED, Space};
use crate::resolve::{Layout, Located};
use crate::{FileId, Language};

pub(super) struct Java;

const CONSTRUCTOR: &str = "<init>";
const ARRAY: &str = "[]";

const COMMON_METHODS: &str = "accept add addAll append apply build charAt clear close collect compare compareTo contains \
    containsKey endsWith entrySet filter flush forEach format get getCause getKey getMessage getName getValue hasNext \
    indexOf isEmpty isPresent iterator keySet length map next of put putAll read remove replace run set size split \
    startsWith stream substring test toArray trim valueOf values write";

impl Dialect for Java {
    fn locate(&self, layout: &Layout<'_>, _: FileId, specifier: &str) -> Located {
        layout.package(Language::Java, specifier).map_or(Located::Outside, Located::Package)
    }

    fn constructor(&self) -> Option<(&'static str, Space)> {
        Some((CONSTRUCTOR, Space::Method))
    }

    fn gives(&self, owner: &str, name: &str) -> Option<Shape> {
        Some(match (owner, name) {
            (_, "toString" | "getMessage" | "getName" | "getSimpleName" | "name")
            | ("String", "format" | "valueOf") => Of("String", &[]),
            (
                _,
                "size" | "length" | "hashCode" | "indexOf" | "lastIndexOf" | "ordinal" | "compareTo"
                | "intValue",
            ) => Of("int", &[]),
            (_, "equals" | "isEmpty" | "contains" | "containsKey" | "startsWith" | "endsWith") => {
                Of("boolean", &[])
            }
            (_, "charAt") => Of("char", &[]),
            (_, "getClass") => Of("Class", &[Same]),
            (_, "requireNonNull" | "checkNotNull") => Given,
            ("String", _)
                if is_among(name, "substring trim replace replaceAll toLowerCase toUpperCase concat") =>
            {
                Same
            }
            ("StringBuilder" | "StringBuffer", "append") => Same,
            ("Arrays", "stream") => Of("Stream", &[Inner(&Given)]),
            ("Optional", "of" | "ofNullable") => Of("Optional", &[Given]),
            ("Collections", _) if name.starts_with("unmodifiable") => Given,
            ("" | "_", _) => return None,
            (_, "getKey" | "next" | "orElse" | "orElseGet" | "orElseThrow" | "newInstance" | "cast") => First,
            (_, "get" | "getValue" | "getOrDefault" | "computeIfAbsent" | "remove" | "put" | "apply") => Last,
            (
                _,
                "peek" | "pop" | "poll" | "take" | "getFirst" | "getLast" | "removeFirst" | "removeLast"
                | "join",
            ) if owner != "Stream" => First,
            (_, "iterator" | "listIterator" | "keySet" | "toList") => Of("List", &[First]),
            (_, "values") => Of("List", &[Last]),
            (_, "entrySet") => Of("Set", &[Of("Entry", &[First, Last])]),
            (_, "stream" | "parallelStream") => Of("Stream", &[First]),
            ("Stream", "findFirst" | "findAny" | "min" | "max") => Of("Optional", &[First]),
            ("Stream" | "Optional", "filter" | "sorted" | "distinct" | "limit" | "skip" | "peek")
            | (_, "subList") => Same,
            ("Stream", "map") => Of("Stream", &[Returned]),
            ("Optional", "map") => Of("Optional", &[Returned]),
            _ => return None,
        })
    }

    fn passes(&self, owner: &str, method: &str, parameter: u8) -> Option<Shape> {
        let takes_element = "forEach map flatMap filter anyMatch allMatch noneMatch peek ifPresent removeIf mapToInt \
            mapToLong mapToDouble thenApply thenAccept";
        match parameter {
            0 if method == CALLED || is_among(method, takes_element) => Some(First),
            1 if method == "forEach" || owner == "BiConsumer" => Some(Last),
            0 | 1 if matches!(method, "sort" | "sorted") || owner == "Comparator" => Some(First),
            _ => None,
        }
    }

    fn is_common_method(&self, name: &str) -> bool {
        self.is_implicit_method(name) || is_among(name, COMMON_METHODS)
    }

    fn is_implicit_method(&self, name: &str) -> bool {
        matches!(
            name,
            "toString" | "equals" | "hashCode" | "getClass" | "clone" | "wait" | "notify" | "notifyAll"
        )
    }
}
