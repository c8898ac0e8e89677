import { Injectable } from '@nestjs/common';
import { Traced } from 'spancast';

const ORDERS = [
  { tenant: 'acme', id: 'A7', status: 'shipped' },
  { tenant: 'globex', id: 'A7', status: 'delayed' },
];

/** Stands in for the table of orders. */
@Injectable()
export class Orders {
  @Traced()
  statusOf(tenant: string | undefined, id: string): string | undefined {
    return ORDERS.find((order) => order.tenant === tenant && order.id === id)?.status;
  }
}
