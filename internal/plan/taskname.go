package plan

import (
	"github.com/invopop/jsonschema"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
)

// TaskName is the value of accuracy.task. Its choices come from package task, and not from a tag.
type TaskName string

func (TaskName) choices() []string { return append(task.Names(), events.QualityGate) }

// JSONSchema lists the choices.
func (n TaskName) JSONSchema() *jsonschema.Schema {
	schema := typed("string")
	for _, name := range n.choices() {
		schema.Enum = append(schema.Enum, name)
	}
	return schema
}
