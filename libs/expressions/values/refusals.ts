import { fault } from '../../engines/engine.ts';

export const notValid = (what: string) => fault('22P02', `The text is not a valid ${what}.`);
export const outOfRange = (type: string) => fault('22003', `The number is out of range for ${type}.`);
export const divisionByZero = () => fault('22012', 'Division by zero.');
export const notFinite = (type: string) => fault('22003', `NaN and infinity do not fit ${type}.`);
export const tooLong = (type: string) => fault('22001', `The value is too long for ${type}.`);
export const badTimeFormat = (form: string) => fault('22007', `The value is not a date or time of the form ${form}.`);
export const timeOutOfRange = () => fault('22008', 'The date or time does not exist, or is out of range.');
