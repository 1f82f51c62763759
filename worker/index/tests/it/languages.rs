use tracegate_index::{Import, Language, parse};

const PYTHON: &str = r#"import os.path, numpy as np
from ..models import (Cart as Basket, Item)
from . import *
LIMIT, rest = 3, 4

@register  # café
class Cart(Base):
    rate: float = 0.2

    @property
    @cached(1)
    async def total(self):
        local = 1
        def add(item):
            import math
        return add
if True:
    double = lambda x: 2 * x
type Pair[T] = tuple[T, T]
def _(text): pass
"#;

const JAVASCRIPT: &str = r#"import React, { useState as use } from "react";
import * as fs from 'fs';
import "./style.css";
export { a as b } from "./a";
export * from "./all";
const { join, sep: slash } = require("path"), os = require("os");
export const LIMIT = 3, { x, y: [z] } = point;
export const View = () => {
  const local = 1, onClick = async () => import("./lazy");
  return <p>café</p>;
};
export default class {
  #count = 0;
  handle = () => {};
  constructor() {}
}
Cart.prototype.total = function () {};
exports.helpers = { round() {}, floor: (x) => x };
module.exports = function* main() {};
"#;

const TYPESCRIPT: &str = r#"import type { Item } from "./item";
import legacy = require("legacy");
export * as shop from "./shop";
export interface Priced { price: number; total(options: { tax: boolean }): number }
type Id = { value: string };
export enum Level { Low, High = 2 }
@Component({})
export abstract class Cart<T> {
  @Input() items: T[] = [];
  @Memo()
  total(): number { return 0; }
  abstract clear(): void;
}
export function round(x: number): number;
export function round(x: any) { return x; }
namespace Tax { export const RATE = 1; }
const parse = ((text) => text) as Parser;
"#;

const JAVA: &str = r#"package shop;
import java.util.List;
import static java.lang.Math.*;
/** Café. */
@Entity
public class Cart {
    static final int LIMIT = 3;
    int first,
        second;
    Cart() { int local = 1; }
    @Override
    public int total() { return 0; }
    record Line(int count) { Line {} }
    enum Level { LOW { void go() {} } }
    interface Priced { int RATE = 1; int price(); }
}
"#;

const GO: &str = r#"package shop
import (
	"fmt"
	str "strings"
	. "math"
)
const Limit, Floor = 3, 0 // café
var (
	cache = map[string]int{}
	_ Priced = Cart[int]{}
)
type Cart[T any] struct {
	*base.Model
	items, saved []T
}
type Priced interface{ Price() int }
type ID = string
func (c *Cart[T]) Total() int {
	var local = 1
	return local
}
func New() {}
"#;

const RUST: &str = r#"use std::{fmt::{self, Debug as D}, io::*};
pub use crate::cart::Cart;
use serde as s;
extern crate alloc;
/// Café.
#[derive(Debug)]
// Kept small.
#[repr(C)]
pub struct Cart<T> { items: Vec<T> }
enum Level { Low }
trait Priced { type Unit; fn price(&self) -> u32; }
impl<T> Priced for &shop::Cart<T> {
    #[inline]
    fn price(&self) -> u32 { fn inner() {} 0 }
}
macro_rules! twice { () => { fn hidden() {} } }
mod tax { const RATE: u32 = 1; static COUNT: u32 = 0; }
"#;

pub const SAMPLES: [(&str, &str); 7] = [
    ("a.py", PYTHON),
    ("a.jsx", JAVASCRIPT),
    ("a.ts", TYPESCRIPT),
    ("a.tsx", TYPESCRIPT),
    ("A.java", JAVA),
    ("a.go", GO),
    ("a.rs", RUST),
];

#[track_caller]
fn assert_facts(language: Language, source: &str, definitions: &str, imports: &[&str]) {
    let facts = parse(language, source.as_bytes());
    assert!(!facts.has_syntax_errors);
    let found = facts.definitions.iter().map(|found| {
        format!(
            "{} {} {}-{}",
            found.kind.as_str(),
            facts.qualified_name(found),
            found.start_line,
            found.end_line
        )
    });
    assert_eq!(found.collect::<Vec<_>>().join(", "), definitions);
    assert_eq!(facts.imports.iter().map(describe).collect::<Vec<_>>(), imports);
}

fn describe(import: &Import) -> String {
    let alias = |alias: &Option<String>| alias.iter().flat_map(|alias| ["=", alias]).collect::<String>();
    let names: String =
        import.names.iter().map(|name| format!(" {}{}", name.name, alias(&name.alias))).collect();
    let passed_on = if import.is_reexport { "export " } else { "" };
    format!("{} {passed_on}{}{}{names}", import.line, import.module, alias(&import.alias))
}

#[test]
fn python() {
    let definitions = "constant LIMIT 4-4, variable rest 4-4, class Cart 6-16, field Cart.rate 8-8, \
        method Cart.total 10-16, function Cart.total.add 14-15, function double 18-18, type Pair 19-19, \
        function _ 20-20";
    let imports = ["1 os.path", "1 numpy=np", "2 ..models Cart=Basket Item", "3 . *", "15 math"];
    assert_facts(Language::Python, PYTHON, definitions, &imports);
}

#[test]
fn javascript() {
    let definitions = "constant LIMIT 7-7, constant x 7-7, constant z 7-7, function View 8-11, \
        function View.onClick 9-9, class default 12-16, field default.#count 13-13, method default.handle 14-14, \
        constructor default.constructor 15-15, method Cart.total 17-17, variable helpers 18-18, \
        method helpers.round 18-18, method helpers.floor 18-18, function main 19-19";
    let imports = [
        "1 react default=React useState=use",
        "2 fs=fs",
        "3 ./style.css",
        "4 export ./a a=b",
        "5 export ./all *",
        "6 path join sep=slash",
        "6 os=os",
        "9 ./lazy",
    ];
    assert_facts(Language::JavaScript, JAVASCRIPT, definitions, &imports);
}

#[test]
fn typescript() {
    let definitions = "interface Priced 4-4, field Priced.price 4-4, method Priced.total 4-4, type Id 5-5, \
        field Id.value 5-5, enum Level 6-6, variant Level.Low 6-6, variant Level.High 6-6, class Cart 7-13, \
        field Cart.items 9-9, method Cart.total 10-11, method Cart.clear 12-12, function round 14-14, \
        function round 15-15, module Tax 16-16, constant Tax.RATE 16-16, function parse 17-17";
    for language in [Language::TypeScript, Language::Tsx] {
        assert_facts(
            language,
            TYPESCRIPT,
            definitions,
            &["1 ./item Item", "2 legacy=legacy", "3 export ./shop=shop"],
        );
    }
}

#[test]
fn java() {
    let definitions = "class Cart 5-16, constant Cart.LIMIT 7-7, field Cart.first 8-8, field Cart.second 9-9, \
        constructor Cart.Cart 10-10, method Cart.total 11-12, record Cart.Line 13-13, field Cart.Line.count 13-13, \
        constructor Cart.Line.Line 13-13, enum Cart.Level 14-14, variant Cart.Level.LOW 14-14, \
        method Cart.Level.LOW.go 14-14, interface Cart.Priced 15-15, constant Cart.Priced.RATE 15-15, \
        method Cart.Priced.price 15-15";
    assert_facts(Language::Java, JAVA, definitions, &["2 java.util List", "3 java.lang.Math *"]);
}

#[test]
fn go() {
    let definitions = "constant Limit 7-7, constant Floor 7-7, variable cache 9-9, struct Cart 12-15, \
        field Cart.Model 13-13, field Cart.items 14-14, field Cart.saved 14-14, interface Priced 16-16, \
        method Priced.Price 16-16, type ID 17-17, method Cart.Total 18-21, function New 22-22";
    assert_facts(Language::Go, GO, definitions, &["3 fmt", "4 strings=str", "5 math *"]);
}

#[test]
fn rust() {
    let definitions = "struct Cart 6-9, field Cart.items 9-9, enum Level 10-10, variant Level.Low 10-10, \
        trait Priced 11-11, type Priced.Unit 11-11, method Priced.price 11-11, impl Cart 12-15, \
        method Cart.price 13-14, function Cart.price.inner 14-14, macro twice 16-16, module tax 17-17, \
        constant tax.RATE 17-17, variable tax.COUNT 17-17";
    let imports = [
        "1 std fmt",
        "1 std::fmt Debug=D",
        "1 std::io *",
        "2 export crate::cart Cart",
        "3 serde=s",
        "4 alloc",
    ];
    assert_facts(Language::Rust, RUST, definitions, &imports);
}

#[test]
fn the_last_extension_names_the_language() {
    assert_eq!(Language::of_path("types/index.d.ts").map(Language::as_str), Some("typescript"));
    for path in ["go", "chart.js/LICENSE", "a.py.orig"] {
        assert_eq!(Language::of_path(path), None);
    }
}
