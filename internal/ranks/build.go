package ranks

import (
	"runtime/debug"
	"slices"
)

// levels are the build settings that say which instructions Go's compiler may
// use. They change the bits: from GOAMD64=v3 on, it fuses a·b + c into one rounding.
var levels = []string{"GO386", "GOAMD64", "GOARM", "GOARM64", "GOMIPS", "GOMIPS64", "GOPPC64", "GORISCV64", "GOWASM"}

// buildLevel describes the level of this build, such as GOAMD64=v1.
func buildLevel() Trait {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if slices.Contains(levels, setting.Key) {
				return Trait{"a build with another " + setting.Key, setting.Value}
			}
		}
	}
	return Trait{Words: "a build for another level of processor"}
}
