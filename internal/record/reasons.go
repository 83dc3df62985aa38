package record

// Reason says why, to people by its text and to programs by its code. The zero value is no reason.
type Reason struct {
	Code Code `json:"code"`
	// Subject is the node or the move that the text is about, if it names one.
	Subject string `json:"subject,omitempty" doc:"The node or the move that the text names"`
	Text    string `json:"text"`
}

// Code is a kind of reason.
type Code string

// Why a job is not moved, or not yet.
const (
	SwitchedOff    Code = "switched-off"
	HookAbsent     Code = "hook-absent"
	HookObjects    Code = "hook-objects"
	NoAssignments  Code = "no-assignments"
	OnlyAtAStart   Code = "only-at-a-start"
	NotMeasured    Code = "not-measured"
	NoRoom         Code = "no-room"
	TooLittleGain  Code = "too-little-gain"
	LoanFirst      Code = "loan-first"
	CostsMore      Code = "costs-more"
	OtherCause     Code = "other-cause"
	Oversized      Code = "oversized"
	AnotherMove    Code = "another-move"
	Cooldown       Code = "cooldown"
	BudgetUsed     Code = "budget-used"
	AwaitsRetry    Code = "awaits-retry"
	AwaitsApproval Code = "awaits-approval"
)

// How an approved move goes on, and how it ends.
const (
	InProgress       Code = "in-progress"
	Cancelled        Code = "cancelled"
	NoLongerNeeded   Code = "no-longer-needed"
	WrongDestination Code = "wrong-destination"
	Unheard          Code = "unheard"
	JobEnded         Code = "job-ended"
	Helped           Code = "helped"
	DidNotHelp       Code = "did-not-help"
)

// As gives no reason for an empty text.
func (c Code) As(text string) Reason {
	if text == "" {
		return Reason{}
	}
	return Reason{Code: c, Text: text}
}

// About adds the subject.
func (r Reason) About(subject string) Reason {
	r.Subject = subject
	return r
}

// Exists is false for the zero value.
func (r Reason) Exists() bool { return r.Code != "" }
