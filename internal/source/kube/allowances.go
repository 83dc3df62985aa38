package kube

import (
	"math"
	"slices"

	core "k8s.io/api/core/v1"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
)

// bounds are those of one ResourceQuota or LimitRange.
type bounds struct {
	namespace string
	fleet.Allowance
}

func unbounded() fleet.Allowance {
	infinite := scoring.Cores(math.Inf(1))
	return fleet.Allowance{Left: fleet.Size{Request: infinite, Limit: infinite}, MostForContainer: infinite, MostForPod: infinite, MostRatio: math.Inf(1)}
}

// watchAllowances needs rights that only lending uses, so a service may lack them.
func (c *Cluster) watchAllowances() {
	c.quotas = newTable(c.labelled("resourcequotas", core.NamespaceAll, ""), &core.ResourceQuota{}, boundsOfQuota)
	c.limitRanges = newTable(c.labelled("limitranges", core.NamespaceAll, ""), &core.LimitRange{}, boundsOfRange)
	c.quotas.isOptional, c.limitRanges.isOptional = true, true
	c.others = append(c.others, c.quotas.mirror, c.limitRanges.mirror)
}

// boundsOfQuota ignores the quota's scopes, which can only make a loan smaller.
func boundsOfQuota(quota *core.ResourceQuota) bounds {
	b := bounds{quota.Namespace, unbounded()}
	for name, hard := range quota.Spec.Hard {
		left := quantity.Cores(hard) - quantity.Cores(quota.Status.Used[name])
		switch name {
		case core.ResourceCPU, core.ResourceRequestsCPU:
			b.Left.Request = min(b.Left.Request, left)
		case core.ResourceLimitsCPU:
			b.Left.Limit = left
		}
	}
	return b
}

func boundsOfRange(limitRange *core.LimitRange) bounds {
	b := bounds{limitRange.Namespace, unbounded()}
	for _, item := range limitRange.Spec.Limits {
		if most, isSet := item.Max[core.ResourceCPU]; isSet && item.Type == core.LimitTypePod {
			b.MostForPod = quantity.Cores(most)
		} else if isSet {
			b.MostForContainer = quantity.Cores(most)
		}
		if ratio, isSet := item.MaxLimitRequestRatio[core.ResourceCPU]; isSet {
			b.MostRatio = min(b.MostRatio, ratio.AsApproximateFloat64())
		}
	}
	return b
}

func (c *Cluster) allowances() map[string]fleet.Allowance {
	if !c.quotas.hasSynced.Load() || !c.limitRanges.hasSynced.Load() {
		return nil
	}
	all := map[string]fleet.Allowance{}
	for _, b := range slices.Concat(c.quotas.values(), c.limitRanges.values()) {
		if other, hasOther := all[b.namespace]; hasOther {
			b.Left = fleet.Size{Request: min(b.Left.Request, other.Left.Request), Limit: min(b.Left.Limit, other.Left.Limit)}
			b.MostForContainer, b.MostForPod = min(b.MostForContainer, other.MostForContainer), min(b.MostForPod, other.MostForPod)
			b.MostRatio = min(b.MostRatio, other.MostRatio)
		}
		all[b.namespace] = b.Allowance
	}
	return all
}
