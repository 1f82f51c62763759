// Prints the calls of a TypeScript or JavaScript project as the compiler resolves them.
// Usage: node typescript.js PROJECT, which holds a tsconfig.json or a jsconfig.json.

import path from "node:path";
import ts from "typescript";

const root = ts.sys.realpath?.(process.argv[2] ?? ".") ?? ".";
const program = load();
const checker = program.getTypeChecker();

function load() {
  const file = ["tsconfig.json", "jsconfig.json"]
    .map((name) => path.join(root, name))
    .find(ts.sys.fileExists);
  if (!file) throw new Error(`${root} holds no tsconfig.json or jsconfig.json.`);
  const { config, error } = ts.readConfigFile(file, ts.sys.readFile);
  if (error) throw new Error(ts.flattenDiagnosticMessageText(error.messageText, "\n"));
  const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, root, undefined, file);
  return ts.createProgram(fileNames, options);
}

/** @param {ts.Node} node */
function isInside(node) {
  const { fileName } = node.getSourceFile();
  return fileName.startsWith(`${root}/`) && !fileName.includes("/node_modules/");
}

/** @param {ts.Node} node @returns {[string, number]} */
function place(node) {
  const file = node.getSourceFile();
  return [path.relative(root, file.fileName), file.getLineAndCharacterOfPosition(node.getStart()).line + 1];
}

/** A function, a class, or a name that is given one where it is declared. @param {ts.Node} node */
function isDefinition(node) {
  const isCode = (/** @type {ts.Node | undefined} */ it) =>
    it && (ts.isClassLike(it) || (ts.isFunctionLike(it) && !ts.isAccessor(it) && !ts.isTypeNode(it)));
  const assignment = ts.isPropertyAccessExpression(node) ? node.parent : node;
  if (ts.isBinaryExpression(assignment)) return isCode(assignment.right);
  const hasValue =
    ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node) || ts.isPropertyAssignment(node);
  return isCode(hasValue ? node.initializer : node);
}

/** @param {ts.Symbol | undefined} symbol */
function declarations(symbol) {
  const isAlias = symbol && symbol.flags & ts.SymbolFlags.Alias;
  return (isAlias ? checker.getAliasedSymbol(symbol) : symbol)?.declarations ?? [];
}

/** What `name` calls, or nothing if the compiler knows no more than its type. @param {ts.Node} name */
function definitions(name) {
  const declared = declarations(checker.getSymbolAtLocation(name));
  if (!declared.some(isInside)) return declared;
  // `const copy = original` and `{ original }` are known only by their type, which names the function.
  const original = declarations(checker.getTypeAtLocation(name).getNonNullableType().getSymbol());
  const isNamed = (/** @type {ts.Declaration} */ it) => ts.getNameOfDeclaration(it) && isDefinition(it);
  return [...declared.filter(isDefinition), ...original.filter(isInside).filter(isNamed)];
}

/** @param {ts.CallExpression | ts.NewExpression} call */
function report(call) {
  /** @type {ts.Expression} */
  let callee = call.expression;
  while (ts.isNonNullExpression(callee) || ts.isParenthesizedExpression(callee)) callee = callee.expression;
  const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
  if (!ts.isMemberName(name)) return;
  const found = definitions(name);
  if (found.length === 0) return;
  const constructors = ts.isNewExpression(call) ? checker.getResolvedSignature(call)?.declaration : undefined;
  const built = constructors && ts.isConstructorDeclaration(constructors) ? constructors.parent.members : [];
  const targets = [...new Set([...found, ...built.filter(ts.isConstructorDeclaration)])]
    .filter(isInside)
    .map((target) => place(ts.getNameOfDeclaration(target) ?? target));
  const [file, line] = place(name);
  console.log(JSON.stringify({ path: file, line, end_line: line, name: name.text, targets }));
}

/** @param {ts.Node} node */
function visit(node) {
  if (ts.isCallExpression(node) || ts.isNewExpression(node)) report(node);
  ts.forEachChild(node, visit);
}

program.getSourceFiles().filter(isInside).forEach(visit);
