export { convertScript } from './convert.ts';
export { loginsOf, withLogins, withoutLogins } from './logins.ts';
export { planScript } from './plan.ts';
export { readScript } from './script.ts';
