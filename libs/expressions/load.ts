/** Most commands meet no expression, and should not wait for the parser to load. */
export async function loadExpressions() {
  return await import('./language.ts');
}

export type Language = Awaited<ReturnType<typeof loadExpressions>>;
