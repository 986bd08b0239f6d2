// Tests of a row, which the host applies before the job sees it.

export function col(column) {
  const test = (op, values) => {
    if (values.some((value) => value === null || value === undefined)) {
      throw new TypeError("compare a column with a value; for null, use isNull()");
    }
    return { op, column, values };
  };
  return {
    eq: (value) => test("=", [value]),
    ne: (value) => test("!=", [value]),
    lt: (value) => test("<", [value]),
    le: (value) => test("<=", [value]),
    gt: (value) => test(">", [value]),
    ge: (value) => test(">=", [value]),
    isIn: (...values) => test("in", values),
    isNull: () => test("null", []),
  };
}

export const and = (...of) => ({ op: "and", of });
export const or = (...of) => ({ op: "or", of });
export const not = (condition) => ({ op: "not", of: [condition] });
