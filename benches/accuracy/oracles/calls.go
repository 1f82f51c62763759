// Prints the calls of a Go module, its tests included, as go/types resolves them.
// Usage: go run calls.go PROJECT
package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// What `go list` says of a package.
type listing struct {
	ImportPath, Dir, Export string
	CompiledGoFiles         []string
	ImportMap               map[string]string
	DepOnly                 bool
}

var (
	root      string
	positions = token.NewFileSet()
	// The compiled form of each package. `go list` names a package after all that it imports.
	exports = map[string]string{}
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func place(at token.Pos) (path string, line int, isInside bool) {
	position := positions.Position(at)
	path = strings.TrimPrefix(position.Filename, root+"/")
	return path, position.Line, path != position.Filename
}

func calledName(callee ast.Expr) *ast.Ident {
	switch callee := callee.(type) {
	case *ast.Ident:
		return callee
	case *ast.SelectorExpr:
		return callee.Sel
	case *ast.IndexExpr:
		return calledName(callee.X)
	case *ast.IndexListExpr:
		return calledName(callee.X)
	}
	return nil
}

func report(call *ast.CallExpr, info *types.Info) {
	name := calledName(call.Fun)
	// Conversions are no calls, and what a variable holds is not known.
	switch target := info.Uses[name].(type) {
	case *types.Func, *types.Builtin:
		targets := [][]any{}
		if path, line, isInside := place(target.Pos()); isInside {
			targets = append(targets, []any{path, line})
		}
		if path, line, isInside := place(name.Pos()); isInside {
			site := map[string]any{"path": path, "line": line, "end_line": line, "name": name.Name, "targets": targets}
			must(os.Stdout.Write(append(must(json.Marshal(site)), '\n')))
		}
	}
}

func check(pkg listing) {
	var files []*ast.File
	for _, path := range pkg.CompiledGoFiles {
		if !filepath.IsAbs(path) {
			path = filepath.Join(pkg.Dir, path)
		}
		files = append(files, must(parser.ParseFile(positions, path, nil, 0)))
	}
	open := func(path string) (io.ReadCloser, error) {
		if actual, isMapped := pkg.ImportMap[path]; isMapped {
			path = actual
		}
		return os.Open(exports[path])
	}
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", open)}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	// A package that is compiled for a test is listed as "path [path.test]".
	must(config.Check(strings.Fields(pkg.ImportPath)[0], positions, files, info))
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			if call, isCall := node.(*ast.CallExpr); isCall {
				report(call, info)
			}
			return true
		})
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("Usage: go run calls.go PROJECT")
	}
	root = must(filepath.EvalSymlinks(must(filepath.Abs(os.Args[1]))))
	list := exec.Command("go", "list", "-json", "-compiled", "-export", "-deps", "-test", "./...")
	list.Dir, list.Stderr = root, os.Stderr
	for listings := json.NewDecoder(bytes.NewReader(must(list.Output()))); listings.More(); {
		var pkg listing
		if err := listings.Decode(&pkg); err != nil {
			log.Fatal(err)
		}
		exports[pkg.ImportPath] = pkg.Export
		if !pkg.DepOnly {
			check(pkg)
		}
	}
}
