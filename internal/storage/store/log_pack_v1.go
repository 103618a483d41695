package store

import "github.com/klauspost/compress/s2"

// Release 1 stored events compressed against this dictionary.
var eventDictionary = s2.MakeDictManual([]byte(`{"data":{"agent":"","alone":true,"call":"","key":"key_0","run":"run_0",`+
	`"subject":"","tool":"","via":"deed"},"via":"agent"},"parents":["","],"payloads":{"arguments":"","context":"","plan":"",`+
	`"rationale":""},"request":{"body":"","key":""},"seq":0,"stream":"act_0","time":"20Z","type":"action.requested","v":1}`+
	`{"data":{"charges":[{"amount":"","counter":""}],"decision":"allow","due":"20Z","intent":"not_stated","operation":"unknown",`+
	`"intent":"undetermined","operation":"read","tables":["","intent":"consistent","operation":"write","outcome":"",`+
	`"rules":[""]},"documents":{"contract":"","tool":""},"payloads":{"facts":"","reasons":""},"prev":"","seq":1,"stream":"act_0`+
	`Z","type":"action.decided","v":1}{"data":{"status":"ok"},"payloads":{"output":""},"prev":"","seq":2,"stream":"act_0`+
	`Z","type":"execution.reported","v":1}Z","type":"execution.returned","v":1}"},"seq":0,"stream":"run_0Z","type":"run.opened","v":1}`+
	`{"data":{"source":""},"payloads":{"observation":"Z","type":"outcome.observed","v":1}{"data":{"money":{"amount":"","currency":""},`+
	`"records":[""],"status":"verified"},"parents":["","ruling":"Z","type":"outcome.ruled","v":1}`), 0)

func unpackV1(compressed []byte) ([]byte, error) {
	const maxEvent = 64 << 20
	if size, err := s2.DecodedLen(compressed); err != nil || size > maxEvent {
		return nil, errUnpackable
	}
	return eventDictionary.Decode(nil, compressed)
}
