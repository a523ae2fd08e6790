package task

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

const choiceHint = `A row is ARC's, with question and answerKey, or {"ctx": "Sky:", "choices": [" red", " blue"], "gold": 1}.`

var choiceColumns = input.Columns{Usual: []string{"ctx", "question"}}

func parseChoice(row input.Row) (it item, err error) {
	_, isPlain := row.Fields["ctx"]
	_, isARC := row.Fields["question"]
	switch {
	case isPlain:
		it, err = parsePlainChoice(row)
	case isARC:
		it, err = parseARC(row)
	default:
		err = badinput.Errorf(choiceHint, "the row has neither ctx nor question")
	}
	if err != nil {
		return it, err
	}
	if len(it.Choices) < 2 {
		return it, badinput.Errorf(choiceHint, "the item needs at least 2 choices, and has %d", len(it.Choices))
	}
	if at := slices.IndexFunc(it.Choices, func(c string) bool { return strings.TrimSpace(c) == "" }); at >= 0 {
		return it, badinput.Errorf("Fill it in, or remove it.", "choice %d, counting from 0, is empty", at)
	}
	return it, nil
}

func parsePlainChoice(row input.Row) (it item, err error) {
	if it.Prompt, err = nonBlank(row, "ctx"); err != nil {
		return it, err
	}
	if json.Unmarshal([]byte(row.Fields["choices"]), &it.Choices) != nil {
		return it, badinput.Errorf(choiceHint, "choices is not a list of strings: %s", excerpt(row.Fields["choices"]))
	}
	// Data frames write whole numbers as 1.0.
	gold := strings.TrimSuffix(strings.TrimSpace(row.Fields["gold"]), ".0")
	if it.Gold, err = strconv.Atoi(gold); err != nil || it.Gold < 0 || it.Gold >= len(it.Choices) {
		return it, badinput.Errorf("Count the choices from 0.", "gold is %q, which is not the index of one of the %d choices", excerpt(gold), len(it.Choices))
	}
	return it, nil
}

// parseARC reads the publisher's nested rows, and the flat ones that the
// datasets library exports.
func parseARC(row input.Row) (item, error) {
	var stem string
	var options struct{ Text, Label []string }
	if flat, isFlat := row.Fields["choices"]; isFlat {
		if json.Unmarshal([]byte(flat), &options) != nil || len(options.Text) != len(options.Label) {
			return item{}, badinput.Errorf(choiceHint, "choices does not hold a text for each label")
		}
		stem = row.Fields["question"]
	} else {
		var question struct {
			Stem    string
			Choices []struct{ Text, Label string }
		}
		if json.Unmarshal([]byte(row.Fields["question"]), &question) != nil {
			return item{}, badinput.Errorf(choiceHint, "question does not hold a stem and its choices")
		}
		stem = question.Stem
		for _, c := range question.Choices {
			options.Text = append(options.Text, c.Text)
			options.Label = append(options.Label, c.Label)
		}
	}
	if strings.TrimSpace(stem) == "" {
		return item{}, badinput.Errorf("Fill it in, or remove the row.", "the question is empty")
	}
	key := strings.TrimSpace(row.Fields["answerkey"])
	it := item{Prompt: "Question: " + stem + "\nAnswer:", Gold: slices.Index(options.Label, key)}
	if it.Gold < 0 {
		return it, badinput.Errorf("Use a split that has its answers.", "answerKey is %q, and the labels are %s", excerpt(key), excerpt(strings.Join(options.Label, ", ")))
	}
	for _, text := range options.Text {
		it.Choices = append(it.Choices, " "+text)
	}
	return it, nil
}
