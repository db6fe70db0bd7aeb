package follow

import "testing"

func TestRecurringPassSparesAnotherHostsResults(t *testing.T) {
	alert, sweep := []byte(`{"a":1}`), purpose{superseded: []string{"old", "older"}}
	if sweep.spares(basisOf("older", alert), alert) || !sweep.spares(basisOf("theirs", alert), alert) {
		t.Error("a sweep must replace this host's earlier results, and only those")
	}
	if (purpose{}).spares(basisOf("theirs", alert), alert) {
		t.Error("a reload must replace any result")
	}
}
