/** The half-width, in standard errors, of an interval that still covers 95% of the time where the gate stops. */
export const SEQUENTIAL_ERRORS = 2.33;
