package stats

import (
	"math"
	"math/big"
	"testing"
)

func TestMcNemarEqualsTheSumOfBinomialCoefficients(t *testing.T) {
	for _, c := range [][2]int{{0, 0}, {0, 1}, {5, 5}, {26, 20}, {9, 18}, {0, 60}, {480, 560}} {
		n, tail := int64(c[0]+c[1]), new(big.Int)
		for k := range int64(min(c[0], c[1])) + 1 {
			tail.Add(tail, new(big.Int).Binomial(n, k))
		}
		half, _ := new(big.Rat).SetFrac(tail, new(big.Int).Lsh(big.NewInt(1), uint(n))).Float64()
		if got, want := McNemar(c[0], c[1]), min(2*half, 1); math.Abs(got/want-1) > 1e-9 {
			t.Errorf("McNemar%v = %v, want %v", c, got, want)
		}
	}
}

func TestTheIntervalEndsWhereTheTestRejects(t *testing.T) {
	for _, rate := range BinomialInterval(129, 164) {
		if p := Binomial(129, 164, rate); math.Abs(p-0.05) > 1e-9 {
			t.Errorf("p at %v is %v", rate, p)
		}
	}
	if got := BinomialInterval(0, 10); got[0] != 0 || math.Abs(got[1]-(1-math.Pow(0.025, 0.1))) > 1e-9 {
		t.Errorf("BinomialInterval(0, 10) = %v", got)
	}
	if Binomial(3, 3, 1) != 1 || Binomial(2, 3, 1) != 0 || Binomial(0, 3, 0) != 1 {
		t.Error("a certain rate must give p of 0 or 1")
	}
}
