package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// repeatedFlag is the error of a flag that was given two values. It names neither, since one may be a secret.
type repeatedFlag string

func (name repeatedFlag) Error() string {
	return "--" + string(name) + " is given twice, and takes one value"
}

// singleValue refuses a second value that differs from the first, which the parser would drop in silence.
type singleValue struct {
	pflag.Value
	name  string
	given *string
}

func (v *singleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return repeatedFlag(v.name)
	}
	v.given = &text
	return v.Value.Set(text)
}

// refuseRepeats applies [singleValue] to every flag of every command, except those that collect a list.
func refuseRepeats(root *cobra.Command) {
	for cmd := range commands(root) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if _, isList := f.Value.(pflag.SliceValue); !isList {
				f.Value = &singleValue{Value: f.Value, name: f.Name}
			}
			if f.DefValue == "0s" {
				f.DefValue = "0" // The help leaves out a zero default, and knows this form of it only for its own types.
			}
		})
	}
}
