package readback

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
)

// A claim has no baseline, so a time without a zone cannot show that its record is new. But the records
// of calls that did have one show which zone the source keeps.

// zoneLasts is how long a zone is believed. Summer time changes it.
const zoneLasts = time.Hour

// A zoneKey names one check, in any policy.
type zoneKey struct{ outcome, system, kind string }

type zone struct {
	offset time.Duration
	seen   time.Time
}

func (r *round) zoneKey(read *outcome.Read) zoneKey {
	return zoneKey{r.Plan.ID(), read.System(), read.Kind()}
}

// learnZones notes the zone of each record that has verified a round's action.
func (s *Service) learnZones(r *round, result outcome.Ruling) {
	if result.Status != evidence.Verified {
		return
	}
	for i, read := range r.Reads {
		at := r.facts.Reads[i].At
		for _, record := range r.observations[i].Records {
			own := slices.ContainsFunc(read.IDs([]jsontext.Value{record}), func(id string) bool { return slices.Contains(result.Records, read.Record(id)) })
			if offset, known := read.Zone(record, at); known && own {
				s.zones.Store(r.zoneKey(read), zone{offset, at})
			}
		}
	}
}

// setZones sets [outcome.Others.Zone] for each read of a claim. The zone of an earlier ruling stands, because
// the call's records keep their times when this node has forgotten the zone, or never knew it.
func (s *Service) setZones(r *round, at time.Time) {
	if !r.Call.Claimed {
		return
	}
	var earlier ruling.Facts
	_ = json.Unmarshal(r.Action.Ruled.Payload(evidence.PayloadFacts), &earlier) // a first ruling has none
	for i, read := range r.Reads {
		stored, _ := s.zones.Load(r.zoneKey(read))
		z, _ := stored.(zone)
		switch {
		case i < len(earlier.Reads) && earlier.Reads[i].Zone != 0:
			r.facts.Reads[i].Zone = earlier.Reads[i].Zone
		case at.Sub(z.seen) <= zoneLasts:
			r.facts.Reads[i].Zone = int(z.offset.Seconds())
		}
	}
}
