package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"gainsay/internal/testenv"
)

// addGoAPI adds what other modules can import, with the types of functions and fields.
func (n nameSet) addGoAPI(t *testing.T) {
	root := os.DirFS(testenv.Root(t))
	for _, top := range []string{"events", "projections", "services", "schemas"} {
		testenv.Check(t, fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "internal" || entry.Name() == "testdata":
				return fs.SkipDir
			case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
				return nil
			}
			file := testenv.Must(parser.ParseFile(token.NewFileSet(), name, testenv.Must(fs.ReadFile(root, name)), parser.SkipObjectResolution))
			ast.FileExports(file)
			for _, decl := range file.Decls {
				n.addDeclaration("go "+path.Dir(name), decl)
			}
			return nil
		}))
	}
}

func (n nameSet) addDeclaration(prefix string, decl ast.Decl) {
	switch d := decl.(type) {
	case *ast.FuncDecl:
		name := d.Name.Name
		if d.Recv != nil {
			name = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "." + name
		}
		if ast.IsExported(name) {
			n.add(prefix, name+typesOf(d.Type.Params), typesOf(d.Type.Results))
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			n.addSpec(prefix, spec)
		}
	}
}

func (n nameSet) addSpec(prefix string, spec ast.Spec) {
	switch s := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range s.Names {
			n.add(prefix, name.Name)
		}
	case *ast.TypeSpec:
		fields, isStruct := s.Type.(*ast.StructType)
		if !isStruct {
			n.add(prefix, s.Name.Name, types.ExprString(s.Type))
			return
		}
		n.add(prefix, s.Name.Name, "struct")
		for _, field := range fields.Fields.List {
			if field.Names == nil {
				n.add(prefix, s.Name.Name, "embeds", types.ExprString(field.Type))
			}
			for _, name := range field.Names {
				n.add(prefix, s.Name.Name+"."+name.Name, types.ExprString(field.Type))
			}
		}
	}
}

// typesOf leaves out the names of parameters, which no caller depends on.
func typesOf(list *ast.FieldList) string {
	var all []string
	for i := 0; list != nil && i < len(list.List); i++ {
		for range max(1, len(list.List[i].Names)) {
			all = append(all, types.ExprString(list.List[i].Type))
		}
	}
	return "(" + strings.Join(all, ", ") + ")"
}
