package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
)

func TestMain(m *testing.M) { clitest.Main(m, newProgram()) }

var methods = append([]string{presets.Auto}, presets.Tuned...)

func TestDefaultSettingsLearn(t *testing.T) {
	clitest.FullRun(t)
	for method, args := range map[string][]string{"auto": {"-iterations", "300"}, "rtmlmc": {"-method", "rtmlmc", "-iterations", "1000"}, "penalty": {"-method", "penalty", "-iterations", "100"}} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := clitest.Solve(t, newProgram(), args...)
			before, after := r.Initial, r.Final
			if after["stationarity"] > before["stationarity"]/2 || after["error"] >= before["error"] || after["test_error"] >= before["test_error"] {
				t.Errorf("went from %v to %v", before, after)
			}
			if after["new_task_error"] >= after["new_task_error_from_zero"] || after["new_task_error_unadapted"] == 0 {
				t.Errorf("on new tasks: %v", after)
			}
		})
	}
}

func TestWorkersAndEnginesAgree(t *testing.T) {
	path := saved(t, clusters(1))
	for _, method := range []string{presets.Auto, presets.Penalty, presets.RTMLMC} {
		with := func(args ...string) clitest.Report {
			return clitest.Solve(t, newProgram(), append(args, "-data", path, "-method", method, "-iterations", "3")...)
		}
		one, two, tape := with("-workers", "1"), with("-workers", "2"), with("-engine", "tape")
		if one.XSHA256 != two.XSHA256 || math.Abs(one.Final["objective"]-tape.Final["objective"]) > 1e-6 {
			t.Errorf("one worker: %+v\ntwo: %+v\ntape: %+v", one, two, tape)
		}
	}
}

func TestRotation(t *testing.T) {
	var d digit
	for i := range d.pixels {
		d.pixels[i] = float64(i)
	}
	if !slices.Equal(d.rotated(0), d.pixels[:]) {
		t.Error("a rotation by 0° changed the image")
	}
	for i, got := range d.rotated(90) {
		if want := d.pixels[i%side*side+side-1-i/side]; math.Abs(got-want) > 1e-9 {
			t.Fatalf("after a quarter turn, pixel %d is %v, want %v", i, got, want)
		}
	}
}

// clusters has three classes in two interleaved tasks, numbered 10 and 17.
func clusters(scale float64) model.Values {
	const count, width = 120, 4
	column := func(name string) model.Field { return model.Field{Name: name, Shape: tensor.Shape{count}} }
	arrays := model.NewValues(model.Field{Name: "features", Shape: tensor.Shape{count, width}}, column("labels"), column("task"), column("validation"))
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		label := rng.IntN(3)
		for j := range width {
			arrays[0].Data[i*width+j] = scale * 0.5 * rng.NormFloat64()
		}
		arrays[0].Data[i*width+label] += scale
		arrays[1].Data[i], arrays[2].Data[i], arrays[3].Data[i] = float64(label), float64(10+i%2*7), float64(rng.IntN(2))
	}
	return arrays
}

func saved(t *testing.T, arrays model.Values) string {
	path := filepath.Join(t.TempDir(), "tasks.npz")
	if err := datasets.SaveNPZ(path, arrays); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNPZKeepsEveryRowAsItIs(t *testing.T) {
	arrays := clusters(1)
	data, err := loadNPZ(saved(t, arrays), 0)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(data.columns.Get("features"), arrays.Get("features")) || !slices.Equal(data.columns.Get("labels"), arrays.Get("labels")) {
		t.Error("the rows differ from the file's")
	}
	for i, id := range arrays.Get("task") {
		role := []datasets.Groups{data.known.training, data.known.validation}[int(arrays.Get("validation")[i])]
		if !slices.Contains(role[int(id-10)/7].Rows, i) {
			t.Fatalf("row %d is not in its task and role", i)
		}
	}
}

func TestDefaultStepsSuitAnyScale(t *testing.T) {
	for _, scale := range []float64{0.01, 1, 5} {
		for _, gamma := range []string{"2", "500"} {
			for _, method := range methods {
				r := clitest.Solve(t, newProgram(), "-data", saved(t, clusters(scale)), "-gamma", gamma, "-method", method, "-iterations", "60")
				if _, ok := r.Final["test_error"]; ok || r.Final["objective"] >= r.Initial["objective"] {
					t.Errorf("scale %v, γ = %s, %s: went from %v to %v", scale, gamma, method, r.Initial, r.Final)
				}
			}
		}
	}
}

func TestNPZGivesOneMatrix(t *testing.T) {
	folder := t.TempDir()
	clitest.Solve(t, newProgram(), "-data", saved(t, clusters(1)), "-iterations", "3", "-out", folder)
	x, err := datasets.LoadNPZ(filepath.Join(folder, "x.npz"), datasets.NPZOptions{})
	if err != nil || len(x) != 1 || x[0].Name != "w" || !slices.Equal(x[0].Shape, tensor.Shape{4, 3}) {
		t.Errorf("x.npz holds %v: %v", x, err)
	}
}

func TestBadNPZ(t *testing.T) {
	for want, spoil := range map[string]func(model.Values){
		`no array "task"`:             func(a model.Values) { a[2].Name = "tasks" },
		"features has shape":          func(a model.Values) { a[0].Shape = tensor.Shape{480} },
		"labels has shape":            func(a model.Values) { a[1].Shape, a[1].Data = tensor.Shape{5}, a[1].Data[:5] },
		"features holds NaN in row 2": func(a model.Values) { a[0].Data[9] = math.NaN() },
		"labels holds -1 in row 3":    func(a model.Values) { a[1].Data[3] = -1 },
		"labels holds 1e+12":          func(a model.Values) { a[1].Data[3] = 1e12 },
		"task holds 0.5":              func(a model.Values) { a[2].Data[0] = 0.5 },
		"validation holds 2":          func(a model.Values) { a[3].Data[0] = 2 },
		"only the class 0":            func(a model.Values) { clear(a[1].Data) },
		"task 10 has 60 training":     func(a model.Values) { clear(a[3].Data) },
		"typical length of 0":         func(a model.Values) { clear(a[0].Data) },
	} {
		arrays := clusters(1)
		spoil(arrays)
		clitest.Refuses(t, newProgram(), 1, want, "-data", saved(t, arrays))
	}
	clitest.Refuses(t, newProgram(), 1, "text.npz", "-data", clitest.File(t, "text.npz", "a,b\n"))
}

func TestCSV(t *testing.T) {
	text := "id,site,size,kind\n"
	for i := range 60 {
		text += fmt.Sprintf("row%d,%s,%d,%s\n", i, []string{"north", "south", "west"}[i%3], 1000+100*(i%2)+i, []string{"small", "large"}[i%2])
	}
	path := clitest.File(t, "sites.csv", text)
	call := func(args string) []string { return append(strings.Fields(args), "-data", path) }

	r := clitest.Solve(t, newProgram(), call("-task site -label kind -drop id -iterations 50")...)
	if rate, ok := r.Final["test_error"]; !ok || rate != 0 || r.Final["objective"] >= r.Initial["objective"] {
		t.Errorf("went from %v to %v", r.Initial, r.Final)
	}
	clitest.Refuses(t, newProgram(), 1, "place", call("-task place -label kind")...)
	clitest.Refuses(t, newProgram(), 1, "colour", call("-task site -label kind -drop colour")...)
	clitest.Refuses(t, newProgram(), 1, "has 1 rows", call("-task id -label kind")...)
	clitest.Refuses(t, newProgram(), 1, "classes that recur", call("-task site -label id")...)
	clitest.Refuses(t, newProgram(), 1, "sites.csv", call("-task site -label kind -drop id,size")...)
}

func TestWrongCalls(t *testing.T) {
	for args, want := range map[string]string{
		"-data a.csv -task a":          "-label COLUMN",
		"-data a.csv -task a -label a": "two columns",
		"-data a.npz -drop a":          "CSV file",
		"-label a":                     "CSV file",
		"-gamma 0":                     "above 0",
	} {
		clitest.Refuses(t, newProgram(), 2, want, strings.Fields(args)...)
	}
}

func TestVowels(t *testing.T) {
	clitest.FullRun(t)
	final := clitest.Solve(t, newProgram(), "-data", clitest.RealData(t, "vowel.csv"), "-task", "speaker", "-label", "vowel", "-drop", "split,sex").Final
	if final["new_task_loss"] >= final["new_task_loss_from_zero"] || final["new_task_error"] == 0 {
		t.Errorf("on held-out speakers: %v", final)
	}
}

// sites writes five tasks. The sizes of the one named, if any, are far from the others'.
func sites(t *testing.T, odd int) []string {
	text := "site,size,kind\n"
	for i := range 100 {
		size := float64(i%2*10 + i%7)
		if i%5 == odd {
			size = -size - 50
		}
		text += fmt.Sprintf("%d,%v,%d\n", i%5, size, i%2)
	}
	return []string{"-data", clitest.File(t, "sites.csv", text), "-task", "site", "-label", "kind"}
}

func TestHeldOutTasksTakeNoPart(t *testing.T) {
	solve := func(odd int) clitest.Report {
		return clitest.Solve(t, newProgram(), append(sites(t, odd), "-iterations", "30")...)
	}
	usual, held := solve(-1), 0
	for task := range 5 {
		// Only the held-out task may move its own figures, and only it leaves x alone.
		if r := solve(task); r.XSHA256 == usual.XSHA256 && r.Final["new_task_loss"] != usual.Final["new_task_loss"] {
			held++
		} else if r.Final["new_task_loss_from_zero"] == usual.Final["new_task_loss_from_zero"] && r.XSHA256 == usual.XSHA256 {
			t.Errorf("task %d has no effect on anything", task)
		}
	}
	if held != 1 {
		t.Errorf("%d tasks are held out, want 1", held)
	}
	clitest.Refuses(t, newProgram(), 1, "hold out fewer", append(sites(t, -1), "-hold-out", "3")...)
	if _, ok := clitest.Solve(t, newProgram(), append(sites(t, -1), "-hold-out", "0", "-iterations", "1")...).Final["new_task_loss"]; ok {
		t.Error("-hold-out 0 held tasks out")
	}
}

func TestKilledRunsGoOn(t *testing.T) {
	path := saved(t, clusters(1))
	for _, method := range methods {
		// Without a minibatch, Auto would converge before it could be killed.
		t.Run(method, func(t *testing.T) {
			clitest.SurvivesKill(t, newProgram(), "-data", path, "-method", method, "-contexts", "10")
		})
	}
	t.Run("monitored", func(t *testing.T) { clitest.SurvivesKill(t, newProgram(), sites(t, -1)...) })
}

func TestPaperPreset(t *testing.T) {
	path := saved(t, clusters(0.1))
	for _, method := range []string{presets.Penalty, presets.RTMLMC, presets.OneHot} {
		r := clitest.Solve(t, newProgram(), "-data", path, "-preset", "paper", "-method", method, "-iterations", "20")
		if r.Method != method || r.Iterations != 20 {
			t.Errorf("got %+v", r)
		}
	}
}
