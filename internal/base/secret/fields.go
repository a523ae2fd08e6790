package secret

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Locate returns the JSON path of the first text in a struct that holds a credential by its shape, or a copy of one of the
// values. It is for what a user wrote and is about to be stored, so that no field has to be remembered.
func Locate(pointer any, values []string) (path string, found bool) {
	finders := append(slices.Clip(inProse), findCopies(values))
	walk("", reflect.ValueOf(pointer), func(at, text string) string {
		if !found && len(find(text, finders...)) > 0 {
			path, found = strings.TrimPrefix(at, "."), true
		}
		return text
	})
	return path, found
}

// ScrubFields does what [Scrub] does to every text in a struct. It leaves the keys of maps as they are.
func ScrubFields(pointer any, values []string) {
	finders := append(slices.Clip(inProse), findValues(values))
	walk("", reflect.ValueOf(pointer), func(_, text string) string { return mask(text, find(text, finders...)) })
}

// walk gives edit every text in v, and stores those that it changes. A path leaves out the keys of maps, which are users' text.
func walk(path string, v reflect.Value, edit func(path, text string) string) (changed bool) {
	switch v.Kind() {
	case reflect.String:
		if text := edit(path, v.String()); text != v.String() {
			v.SetString(text)
			return true
		}
	case reflect.Pointer, reflect.Interface:
		return walk(path, v.Elem(), edit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() {
				changed = walk(path+"."+cmp.Or(name, field.Name), value, edit) || changed
			}
		}
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[json.RawMessage]() {
			text := edit(path, string(v.Bytes()))
			if changed = text != string(v.Bytes()); changed {
				v.SetBytes([]byte(text))
			}
			return changed
		}
		for i := range v.Len() {
			changed = walk(fmt.Sprintf("%s[%d]", path, i), v.Index(i), edit) || changed
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			// A key is searched too, and may be the name that gives its JSON away.
			raw, _ := reflect.TypeAssert[json.RawMessage](value)
			edit(path, fmt.Sprintf("%q:%s", key, raw))
			item := reflect.New(value.Type()).Elem()
			if item.Set(value); walk(path, item, edit) {
				v.SetMapIndex(key, item)
				changed = true
			}
		}
	}
	return changed
}
