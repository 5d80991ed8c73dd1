package numeric

// System is a symmetric matrix H that is known by its products, and an approximation P of it.
type System interface {
	// Multiply sets out to H·v.
	Multiply(out, v []float64) error
	// Precondition sets out to P⁻¹·v.
	Precondition(out, v []float64)
}

// CG solves H·v = b by preconditioned conjugate gradients. Squared lengths of residuals r are r·P⁻¹·r.
type CG struct {
	// Residual is b − H·v, and Squared its squared length.
	Residual []float64
	Squared  float64
	// Direction is the one to be tried next. If Flat, H has no curvature along it, and Curvature is its product with H·Direction.
	Direction []float64
	Flat      bool
	Curvature float64

	product []float64
	// length is Direction·P·Direction.
	length float64
}

// NewCG allocates for vectors of n elements.
func NewCG(n int) *CG {
	return NewCGIn(make([]float64, n), make([]float64, n))
}

// NewCGIn uses the memory that a system multiplies from and into, which spares two copies at each step.
func NewCGIn(direction, product []float64) *CG {
	return &CG{Residual: make([]float64, len(direction)), Direction: direction, product: product}
}

// Restart begins from the Residual, which the caller has set.
func (c *CG) Restart(s System) {
	s.Precondition(c.Direction, c.Residual)
	c.Squared, c.Flat = Dot(c.Residual, c.Direction), false
	c.length = c.Squared
}

// Step improves v, unless H's curvature along the Direction is at most flat times P's.
func (c *CG) Step(s System, v []float64, flat float64) error {
	if err := s.Multiply(c.product, c.Direction); err != nil {
		return err
	}
	c.Curvature = Dot(c.Direction, c.product)
	if c.Flat = !(c.Curvature > flat*c.length && Finite(c.Curvature)); c.Flat {
		return nil
	}
	size, previous := c.Squared/c.Curvature, c.Squared
	AddScaled(c.Residual, -size, c.product)
	scaled := c.product
	s.Precondition(scaled, c.Residual)
	c.Squared = Dot(c.Residual, scaled)
	beta := c.Squared / previous
	for i, z := range scaled {
		v[i] += size * c.Direction[i]
		c.Direction[i] = z + beta*c.Direction[i]
	}
	c.length = c.Squared + beta*beta*c.length
	return nil
}
