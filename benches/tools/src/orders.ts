import { type Entity, Store } from './store.js';

export type Payment = { kind: 'card'; lastDigits: string } | { kind: 'invoice'; days: number };

export interface Order extends Entity {
  state: 'open' | 'paid';
  lines: { name: string; cents: number; count: number }[];
  payment?: Payment;
}

export const orders = new Store<Order>();

export function total({ lines }: Order): number {
  return lines.reduce((sum, { cents, count }) => sum + cents * count, 0);
}

export function describe(payment: Payment): string {
  switch (payment.kind) {
    case 'card':
      return `the card that ends in ${payment.lastDigits}`;
    case 'invoice':
      return `an invoice, due in ${payment.days} days`;
  }
}
