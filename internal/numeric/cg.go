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

	scaled, product []float64
	// length is Direction·P·Direction.
	length float64
}

// NewCG allocates for vectors of n elements.
func NewCG(n int) *CG {
	all := make([]float64, 4*n)
	return &CG{Residual: all[:n], Direction: all[n : 2*n], scaled: all[2*n : 3*n], product: all[3*n:]}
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
	AddScaled(v, size, c.Direction)
	AddScaled(c.Residual, -size, c.product)
	s.Precondition(c.scaled, c.Residual)
	c.Squared = Dot(c.Residual, c.scaled)
	beta := c.Squared / previous
	for i, z := range c.scaled {
		c.Direction[i] = z + beta*c.Direction[i]
	}
	c.length = c.Squared + beta*beta*c.length
	return nil
}
