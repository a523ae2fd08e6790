package search

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// square is a matrix, row by row. The sampler makes many thousands of small steps on it, for which package mat's checks and copies would cost most of the time.
type square struct {
	n     int
	cells []float64
}

func newSquare(n int) square { return square{n, make([]float64, n*n)} }

func (m square) row(i int) []float64 { return m.cells[i*m.n : (i+1)*m.n] }

func (m square) addBlock(rows, columns []int, by float64) {
	for _, i := range rows {
		addAt(m.row(i), columns, by)
	}
}

func (m square) sumBlock(rows, columns []int) (total float64) {
	for _, i := range rows {
		total += sum(m.row(i), columns)
	}
	return total
}

func (m square) sumRows(rows []int, into []float64) {
	clear(into)
	for _, i := range rows {
		floats.Add(into, m.row(i))
	}
}

func (m square) general() blas64.General {
	return blas64.General{Rows: m.n, Cols: m.n, Stride: m.n, Data: m.cells}
}

func vector(v []float64) blas64.Vector { return blas64.Vector{N: len(v), Inc: 1, Data: v} }

func (m square) addOuter(by float64, a, b []float64) {
	blas64.Ger(by, vector(a), vector(b), m.general())
}

func (m square) times(v, into []float64) {
	for i := range into {
		into[i] = dot(m.row(i), v)
	}
}

func dot(a, b []float64) (total float64) {
	if len(a) > 8 {
		return floats.Dot(a, b)
	}
	for i, v := range a {
		total += v * b[i]
	}
	return total
}

// logDensity turns a covariance into its Cholesky factor, and returns the log density of x less a constant. It overwrites scratch.
func (m square) logDensity(x, scratch []float64) (density float64) {
	for i := range m.n {
		row := m.row(i)
		for j := range i {
			row[j] = (row[j] - dot(row[:j], m.row(j)[:j])) / m.row(j)[j]
		}
		row[i] = math.Sqrt(row[i] - dot(row[:i], row[:i]))
		scratch[i] = (x[i] - dot(row[:i], scratch[:i])) / row[i]
		density -= math.Log(row[i]) + scratch[i]*scratch[i]/2
	}
	return density
}

// invert writes the inverse of the matrix whose Cholesky factor m is. It overwrites scratch.
func (m square) invert(into, scratch square) {
	for j := range m.n {
		column := scratch.row(j)
		for i := j; i < m.n; i++ {
			column[i] = (indicator(i == j) - dot(m.row(i)[j:i], column[j:i])) / m.row(i)[i]
		}
		for i := range j + 1 {
			v := dot(scratch.row(i)[j:], column[j:])
			into.row(i)[j], into.row(j)[i] = v, v
		}
	}
}

// solve replaces right, which has that many columns, by the inverse of m times it. It returns m's determinant, and overwrites m.
func (m square) solve(right []float64, columns int) float64 {
	determinant, at := 1.0, func(i int) []float64 { return right[i*columns : (i+1)*columns] }
	less := func(from, row []float64, by float64) {
		for j, v := range row {
			from[j] -= by * v
		}
	}
	for i := range m.n {
		pivot := i
		for j := i + 1; j < m.n; j++ {
			if math.Abs(m.cells[j*m.n+i]) > math.Abs(m.cells[pivot*m.n+i]) {
				pivot = j
			}
		}
		if pivot != i {
			swap(m.row(i), m.row(pivot))
			swap(at(i), at(pivot))
			determinant = -determinant
		}
		row := m.row(i)[i:]
		determinant *= row[0]
		for j := i + 1; j < m.n; j++ {
			by := m.cells[j*m.n+i] / row[0]
			less(m.row(j)[i:], row, by)
			less(at(j), at(i), by)
		}
	}
	for i := m.n - 1; i >= 0; i-- {
		for j := i + 1; j < m.n; j++ {
			less(at(i), at(j), m.cells[i*m.n+j])
		}
		for j := range columns {
			at(i)[j] /= m.cells[i*m.n+i]
		}
	}
	return determinant
}

func swap(a, b []float64) {
	for i := range a {
		a[i], b[i] = b[i], a[i]
	}
}
