// Package simulation tests Deed's rulings against a seeded world that knows the truth.
//
// The world is a shop with an HTTP API, and agents and people who write to it. It drives the real
// gate, ledger, read-back and REST connector inside a [testing/synctest] bubble, so time is simulated
// and a seed repeats its run. It shares no code with the classifier, and reads rulings as a user does.
//
//	go test ./internal/testing/simulation
//	TMPDIR=/dev/shm DEED_SIMULATION_WRITES=100000 go test ./internal/testing/simulation -run ^TestRulings -v -timeout 2h
//	DEED_SIMULATION_SEED=17 DEED_SIMULATION_WRITES=500 go test ./internal/testing/simulation -run ^TestRulings -v
//
// The first is a short run, and the last repeats one world. Each world reports its faults as it ends.
//
//	DEED_SIMULATION_SCENE=customer_62  plays only that scene, which nearly always repeats its fault
//	DEED_SIMULATION_SCENE=tickets      plays only the scenes of that table
//	DEED_SIMULATION_SHOW_FAILED=1      tells the story of each call ruled failed while the shop is up
//	DEED_SIMULATION_HARSH=1            crowds the calls together and has more go wrong, to find faults
//	                                   sooner; it checks only that the rulings are true
//
// The files, in the order to read them:
//
//	world_test.go   a run, and the outages, lag, restarts and reloads that befall it
//	scene_test.go   what agents and people do to one customer's records, and how tools go wrong
//	move_test.go    scenes in which a person moves an old record into a call's query
//	agent_test.go   how a call goes through Deed, and is tried again
//	shop_test.go    the records, with every version and its author, and the API that shows them
//	node_test.go    Deed itself, and its jobs
//	truth_test.go   which rulings are false, and which histories no observer can tell apart
//	board_test.go   scenes in an API with no outcomes, whose checks are derived
//
// To add a scene, give its tool an outcome in configText, make it a wish in scene.wish, and judge
// what is new about it in scene.judge.
package simulation
