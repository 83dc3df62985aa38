package doctor

import (
	"slotwise/internal/control/rescue"
	"slotwise/internal/fleet"
)

// fixImage is the remedy for an init container that can't run.
const fixImage = "Put the image of --hook-image where that namespace can pull it, for its nodes' architecture. A pull secret counts only in " +
	"its own namespace, so give Flink's service account one. Restart Slotwise to end the pause, and then the Flink cluster."

func (r *Report) checkPauses(pauses []rescue.Pause) {
	for _, pause := range pauses {
		check := Check{Link: "Injection", Status: Warning, Detail: pause.Error(), Fix: fixImage}
		if pause.Change == rescue.Steering {
			check.Link, check.Fix = "Steering", "Nothing, if that pod is gone. If it stays, delete it, and let the service's account delete such pods."
		}
		if !pause.Pod.IsReplaceable {
			check.Fix += " Slotwise leaves that pod as it is, since its owner may not replace it."
		}
		r.add(check)
	}
}

func (r *Report) checkDrains(snapshot *fleet.Snapshot) {
	for _, drained := range r.Nodes {
		node := snapshot.Node(drained.Name)
		takesPods := node != nil && node.Offer != nil && node.Unavailable == "" && !node.Offer.IsAboutToBeEvicted()
		if takesPods && drained.Quarantine != nil && drained.Quarantine.Drain {
			r.add(Check{
				Link: "Node drains", Status: Warning,
				Detail: drained.Name + " is being drained, but is not cordoned, and a preference alone does not keep new pods off it",
				Fix:    "Run kubectl cordon " + drained.Name,
			})
		}
	}
}
