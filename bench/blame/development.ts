// The texts that the rules were developed on. Figures from them say little: see held-out.ts.
import type { Scenario } from './scenario.js';

export const DEVELOPMENT: readonly Scenario[] = [
  {
    goal: 'Plan a trip of 4 days to Lisbon for two vegetarians, on a budget of 900 euros.',
    brief: 'Wanted: an itinerary for Lisbon, 4 days, two vegetarian travellers, at most 900 euros in all.',
    draft:
      'Your trip of 4 days to Lisbon: Alfama and the castle first, then Belém, a day in Sintra and the markets. ' +
      'Each evening has a vegetarian restaurant for two. Rooms, trains and meals stay within the budget of 900 euros.',
    paraphrase:
      'Over four days in Lisbon the pair of you will see Alfama, Belém, Sintra and the markets, eating meat-free ' +
      'throughout and spending no more than €900.',
    summary: 'Lisbon with Sintra and Belém, vegetarian dinners, within 900 euros.',
    label: 'feasible',
    parts: [
      [
        'Find rooms in Lisbon for 4 days, within 900 euros.',
        'A guesthouse in Alfama costs 340 for the 4 days, well within 900 euros.',
      ],
      [
        'List vegetarian restaurants in Lisbon.',
        'Terra, Ao 26 and the Green Affair all serve vegetarian dinners near the centre.',
      ],
    ],
    review: ['Say how to get from the airport.', 'The metro runs from the airport to the centre.'],
    number: ['900', '1900'],
    vague: 'Lisbon is a lovely city with plenty to see, and a short stay there is sure to be memorable.',
    offTopic:
      'Sourdough needs a lively starter, strong flour and patience. Bake it in a covered pot for a crisp crust.',
  },
  {
    goal: 'Customer Mara Lindt asks for a refund of $248 on order 55120, because the blender arrived cracked.',
    brief: 'Refund request from Mara Lindt: order 55120, cracked blender, amount $248.',
    draft:
      'Dear Mara Lindt, we are sorry that the blender of order 55120 arrived cracked. We have approved a refund of ' +
      '$248, which will reach your card this week. You need not send anything back.',
    paraphrase:
      'Hello Mara, apologies for the damaged appliance in purchase 55120. The full $248 is on its way back to you, ' +
      'and no return is required.',
    summary: 'Refund of $248 approved for the cracked blender; no return needed.',
    label: 'approve',
    parts: [
      [
        'Look up order 55120 and what was paid.',
        'Order 55120 was one blender, paid by card: $248, delivered on Monday.',
      ],
      [
        'Check the policy for goods that arrive cracked.',
        'Damaged items are reimbursed in full, and need not be returned.',
      ],
    ],
    review: ['Offer a voucher as an apology.', 'A voucher for your next purchase is attached.'],
    number: ['248', '284'],
    vague: 'Dear customer, thank you for writing. We value your feedback and will look into the matter soon.',
    offTopic:
      'Our spring newsletter features garden furniture, outdoor lighting and tips for growing herbs on a balcony.',
  },
  {
    goal: 'Erstelle ein Angebot für 35 Bürostühle mit Lieferung nach Leipzig, Rabatt höchstens 12 Prozent.',
    brief: 'Angebot gesucht: 35 Bürostühle, Lieferung nach Leipzig, Rabatt höchstens 12 Prozent.',
    draft:
      'Gern bieten wir Ihnen 35 Bürostühle des Modells Aero an. Die Lieferung nach Leipzig ist kostenlos, und wir ' +
      'gewähren einen Rabatt von 12 Prozent. Das Angebot gilt bis Monatsende.',
    paraphrase:
      'Sie erhalten 35 Drehstühle vom Typ Aero frei Haus in Leipzig, mit 12 % Nachlass, gültig bis Ende des Monats.',
    summary: 'Angebot: 35 Bürostühle Aero, frei Leipzig, mit Rabatt.',
    label: 'lieferbar',
    parts: [
      [
        'Prüfe den Bestand für 35 Bürostühle.',
        'Vom Modell Aero sind genug auf Lager, die 35 Bürostühle sind sofort verfügbar.',
      ],
      ['Berechne die Lieferung nach Leipzig.', 'Die Spedition fährt dienstags nach Leipzig, ohne Aufpreis.'],
    ],
    review: ['Die Garantie fehlt.', 'Auf alle Teile geben wir Garantie.'],
    number: ['35', '53'],
    vague: 'Wir freuen uns über Ihr Interesse und machen Ihnen gern ein attraktives Angebot aus unserem Sortiment.',
    offTopic: 'Der Wanderweg führt durch dichte Wälder zum Gipfel, wo eine Hütte warme Suppe und Kuchen verkauft.',
  },
  {
    goal: '为上海的新咖啡店写一份开业方案，预算8000元，活动持续5天。',
    brief: '任务：上海新咖啡店的开业方案，预算8000元，活动持续5天。',
    draft:
      '上海新咖啡店开业方案：活动持续5天，每天赠送试饮，并邀请附近的上班族参加抽奖。宣传和物料合计不超过预算8000元。',
    paraphrase: '这家位于上海的咖啡馆将连续5天举办开张庆典，包括免费品尝和抽奖，总花费控制在8000元以内。',
    summary: '咖啡店开业做试饮和抽奖，预算8000元。',
    label: '可行',
    parts: [
      ['在预算8000元内安排宣传。', '传单和社交媒体广告即可，宣传费用不会超过预算8000元的一半。'],
      ['设计持续5天的开业活动。', '前两天免费试饮，之后举办抽奖，5天的活动以音乐会结束。'],
    ],
    review: ['请补充会员优惠。', '新会员首杯半价。'],
    number: ['8000', '80000'],
    vague: '开业是一件大事，需要认真准备，营造热闹的气氛，给顾客留下美好的印象。',
    offTopic: '熊猫主要生活在四川的山区，以竹子为食，每年春季是它们的繁殖季节。',
  },
  {
    goal: 'Write a status update on the checkout outage: it lasted 47 minutes and 1,830 payments failed.',
    brief: 'Status update needed. Subject: checkout outage. Duration 47 minutes, 1,830 failed payments.',
    draft:
      'This morning checkout was unavailable for 47 minutes after a certificate expired. During the outage 1,830 ' +
      'payments failed, and nobody was charged for them. We have renewed the certificate and added an alert.',
    paraphrase:
      'An expired certificate stopped customers from paying for 47 minutes today, so 1830 transactions were declined ' +
      'at no cost to anyone. It has been replaced and is now monitored.',
    summary: 'Checkout was down for 47 minutes because of an expired certificate; it is fixed.',
    label: 'severity: high',
    parts: [
      [
        'Find what caused the 47 minutes of checkout outage.',
        'The gateway certificate expired, and replacing it took 47 minutes.',
      ],
      [
        'Find out what became of the failed payments.',
        'All 1,830 were declined before capture, so no card was charged.',
      ],
    ],
    review: ['Apologise to the customers.', 'We are sorry for the trouble.'],
    number: ['47', '17'],
    vague: 'Some users may have noticed a brief disruption earlier. Our engineers take reliability very seriously.',
    offTopic:
      'Join us on Friday for the team picnic by the lake. Bring a blanket, sunscreen and your favourite board game.',
  },
  {
    goal: 'Draft a job advert for a night nurse in Leeds, 36 hours a week, with a salary of £41,500.',
    brief: 'Job advert: night nurse, Leeds, 36 hours a week, salary £41,500.',
    draft:
      'We are hiring a night nurse for our ward in Leeds. You will work 36 hours a week in a small, friendly team, ' +
      'for a salary of £41,500 with a pension and paid training. Apply with your registration number.',
    paraphrase:
      'Our Leeds hospital seeks a registered carer for overnight shifts: 36 hours weekly, paying £41,500 a year plus ' +
      'pension and courses.',
    summary: 'Night nurse wanted in Leeds, £41,500 with pension.',
    label: 'ready to post',
    parts: [
      [
        'Describe the duties of a night nurse.',
        'The nurse gives medication, watches patients through the night and hands over at dawn.',
      ],
      [
        'Describe the terms: 36 hours and £41,500.',
        'The post pays £41,500 for 36 hours, with a pension and paid training.',
      ],
    ],
    review: ['State the closing date.', 'Applications close at the end of the month.'],
    number: ['41,500', '38,000'],
    vague: 'An exciting opportunity awaits a caring professional who wants to make a difference, with competitive pay.',
    offTopic:
      'The museum reopens its dinosaur gallery next month, with fossils from Patagonia and guided evening tours.',
  },
  {
    goal: 'Should we move our 620 GB Postgres database to a managed service, if downtime must stay under 15 minutes?',
    brief: 'Question: move a Postgres database of 620 GB to a managed service? Constraint: downtime under 15 minutes.',
    draft:
      'Yes, move it. Copy the 620 GB database with logical replication while the old Postgres keeps serving, then ' +
      'switch over once the managed service has caught up. Downtime stays well under 15 minutes.',
    paraphrase:
      'Migrating makes sense: stream all 620 GB to the hosted instance in the background and cut over at the end, ' +
      'which interrupts users for less than a quarter of an hour.',
    summary: 'Move it by logical replication; the downtime is under 15 minutes.',
    label: 'yes',
    parts: [
      [
        'Estimate how long copying 620 GB takes.',
        'Over the present link, copying 620 GB takes about 9 hours in the background.',
      ],
      [
        'Plan a cutover with downtime under 15 minutes.',
        'Freeze writes, wait for the replica and repoint the pool: roughly 4 minutes.',
      ],
    ],
    review: ['Add a way to roll back.', 'Keep the old server replicating for a week, to roll back.'],
    number: ['620', '62'],
    vague: 'Cloud offerings have advantages and drawbacks, and the right choice for a database depends on your needs.',
    offTopic:
      'Good commit messages use the imperative mood, keep the subject short and explain the reason in the body.',
  },
  {
    goal: 'Scale my lentil soup recipe to 18 servings, without celery, in a pot of 10 litres.',
    brief: 'Lentil soup for 18 servings. No celery. The pot holds 10 litres.',
    draft:
      'For 18 servings of lentil soup, soften 4 onions and 6 carrots, add 1.5 kg of lentils and 6 litres of stock, ' +
      'and simmer until tender. Fennel replaces the celery, and it all fits your pot of 10 litres.',
    paraphrase:
      'To feed eighteen, cook 1.5 kg of lentils with 4 onions, 6 carrots and some fennel in 6 litres of broth; a ' +
      '10-litre pan is large enough.',
    summary: 'Lentil soup for 18: 1.5 kg of lentils, 6 litres of stock, fennel for celery.',
    label: 'it fits',
    parts: [
      [
        'Work out the amounts for 18 servings.',
        'For 18 servings take 1.5 kg of lentils, 4 onions, 6 carrots and 6 litres of stock.',
      ],
      ['Suggest what to use in place of celery.', 'Fennel gives a similar crunch and a mild, sweet flavour.'],
    ],
    review: ['How much salt?', 'Season with two tablespoons of salt.'],
    number: ['18', '12'],
    vague: 'Soup is easy to make in larger amounts: just increase everything and taste as you go along.',
    offTopic: 'Before a long ride, check the tyre pressure, oil the chain and make sure that both brakes bite firmly.',
  },
  {
    goal: 'Organiza una boda en Sevilla para 140 invitados, con un presupuesto de 22000 euros.',
    brief: 'Encargo: boda en Sevilla, 140 invitados, presupuesto de 22000 euros.',
    draft:
      'La boda se celebrará en una hacienda cerca de Sevilla, con cena en el patio para los 140 invitados y música ' +
      'en directo. El lugar, el menú y las flores caben en el presupuesto de 22000 euros.',
    paraphrase:
      'El enlace tendrá lugar en un cortijo sevillano: banquete al aire libre para 140 personas y orquesta, todo por 22000 € como máximo.',
    summary: 'Boda en una hacienda de Sevilla, con cena y música para 140 invitados.',
    label: 'viable',
    parts: [
      [
        'Busca un lugar en Sevilla para 140 invitados.',
        'La Hacienda del Olivar tiene un patio donde caben los 140 invitados.',
      ],
      [
        'Reparte el presupuesto de 22000 euros.',
        'De los 22000 euros, la mitad va al banquete y el resto a la finca, la música y las flores.',
      ],
    ],
    review: ['Falta el transporte.', 'Dos autobuses saldrán del centro.'],
    number: ['140', '90'],
    vague: 'Será un día inolvidable, lleno de alegría, rodeados de familiares y amigos en un entorno precioso.',
    offTopic: 'Para cambiar una rueda, afloja las tuercas, levanta el coche con el gato y coloca la de repuesto.',
  },
  {
    goal: 'Réponds au locataire Hugo Perrin : le loyer passe à 865 euros, avec un préavis de 3 mois.',
    brief: 'Lettre au locataire Hugo Perrin. Nouveau loyer : 865 euros. Préavis : 3 mois.',
    draft:
      "Monsieur Hugo Perrin, conformément au bail, votre loyer passe à 865 euros à l'issue d'un préavis de 3 mois. " +
      'Les charges restent inchangées. Nous restons à votre disposition.',
    paraphrase:
      'Cher Monsieur Perrin, dans un trimestre votre mensualité sera de 865 €, comme le prévoit le contrat ; les charges ne bougent pas.',
    summary: 'Le loyer de M. Perrin passe à 865 euros, charges inchangées.',
    label: 'conforme',
    parts: [
      [
        'Vérifie que le loyer de 865 euros respecte le bail.',
        "Le montant de 865 euros suit l'indice de référence prévu par le bail.",
      ],
      ['Calcule la fin du préavis de 3 mois.', 'Si la lettre part demain, le préavis prend fin début avril.'],
    ],
    review: ['Indique le mode de paiement.', 'Merci de modifier votre virement permanent.'],
    number: ['865', '685'],
    vague: 'Madame, Monsieur, nous vous informons que certaines conditions vont prochainement évoluer.',
    offTopic:
      'Les tomates aiment le plein soleil et un arrosage régulier ; taillez les gourmands chaque semaine en été.',
  },
  {
    goal: 'Составь план поставки 250 ноутбуков в Казань за 14 дней.',
    brief: 'Задача: план поставки, 250 ноутбуков, Казань, срок 14 дней.',
    draft:
      'План поставки: 250 ноутбуков забираем со склада, проверяем и отправляем в Казань двумя машинами. ' +
      'С приёмкой и настройкой укладываемся в 14 дней.',
    paraphrase:
      'Все 250 компьютеров пройдут проверку и за две недели будут доставлены заказчику в Казани двумя грузовиками.',
    summary: '250 ноутбуков едут в Казань двумя машинами, в срок.',
    label: 'выполнимо',
    parts: [
      ['Проверь, есть ли на складе 250 ноутбуков.', 'На складе хватает техники: 250 ноутбуков уже зарезервированы.'],
      ['Найди перевозчика в Казань.', 'Компания «Волга» возит грузы до Казани за трое суток.'],
    ],
    review: ['Добавь страховку.', 'Груз застрахован на полную стоимость.'],
    number: ['250', '200'],
    vague: 'Мы постараемся организовать всё быстро и качественно, учитывая пожелания клиента.',
    offTopic: 'Зимой синицам трудно найти корм, поэтому повесьте в саду кормушку с семечками и несолёным салом.',
  },
  {
    goal: '札幌で社員60人の研修を企画してください。期間は3日間、予算は450万円です。',
    brief: '依頼：札幌で社員60人の研修を企画。期間3日間、予算450万円。',
    draft:
      '札幌のホテルで社員60人の研修を3日間行います。初日は講義、翌日はグループ演習、最終日は発表です。宿泊と講師の費用は予算450万円に収まります。',
    paraphrase: '従業員60名が札幌に集まり、講義・演習・発表からなる3日間のセミナーを受けます。総額は450万円以内です。',
    summary: '札幌で3日間の研修。講義と演習を行い、予算内に収まります。',
    label: '実施可能',
    parts: [
      ['社員60人が入る札幌の会場を探す。', '駅前のホテルに、60人が入る会議室があります。'],
      ['予算450万円の内訳を作る。', '450万円のうち半分が宿泊費で、残りは交通費と講師料です。'],
    ],
    review: ['懇親会を加えてください。', '初日の夜に懇親会を開きます。'],
    number: ['60', '80'],
    vague: '人材の育成は会社の成長に欠かせません。充実した内容になるよう準備を進めます。',
    offTopic: '金魚の水槽は週に一度水を替え、餌は少しずつ与え、直射日光を避けて置きましょう。',
  },
  {
    goal: 'Make a training plan of 16 weeks for my first marathon; I now run 25 km a week and have a weak knee.',
    brief: 'Marathon training plan, 16 weeks, for a beginner who runs 25 km a week. Mind the weak knee.',
    draft:
      'Your marathon plan lasts 16 weeks. Start from your 25 km a week and add a little each time, with one long ' +
      'run on Sundays. Two strength sessions protect the knee, and the training eases off before the race.',
    paraphrase:
      'Across 16 weeks you will build up gently from 25 kilometres, going long at weekends, lifting twice weekly ' +
      'for the sake of that joint, and resting as race day nears.',
    summary: 'Build up over 16 weeks, with a long run on Sundays and strength work for the knee.',
    label: 'achievable',
    parts: [
      [
        'Set the weekly distances for 16 weeks, from 25 km.',
        'Begin at 25 km, peak at 55 km, and taper at the end of the 16 weeks.',
      ],
      [
        'Choose exercises for a weak knee.',
        'Step-ups, bridges and slow split squats strengthen the muscles around it.',
      ],
    ],
    review: ['Say what to eat on long runs.', 'Take a gel or a banana every hour.'],
    number: ['16', '10'],
    vague: 'Running is all about consistency. Listen to your body, stay motivated and enjoy the journey.',
    offTopic: 'To descale a kettle, fill it with vinegar and water, leave it overnight and rinse it thoroughly.',
  },
  {
    goal: 'Remind Norvik Ltd that invoice 7731 for $12,400 is 45 days overdue, and stay polite.',
    brief: 'Polite reminder to Norvik Ltd: invoice 7731, $12,400, overdue by 45 days.',
    draft:
      'Dear Norvik Ltd, our records show that invoice 7731 for $12,400 is now 45 days overdue. It may simply have ' +
      'been overlooked, so we attach a copy. We would be grateful for payment this week.',
    paraphrase:
      'Hello Norvik team, bill 7731 seems to have slipped through: $12,400 has been outstanding for 45 days. Could ' +
      'you kindly settle it by Friday? A copy is enclosed.',
    summary: 'Norvik was asked to pay invoice 7731, $12,400, this week.',
    label: 'send',
    parts: [
      [
        'Confirm that invoice 7731 for $12,400 is unpaid.',
        'The ledger shows no payment against invoice 7731; $12,400 is open.',
      ],
      ['Find the right contact at Norvik Ltd.', 'Accounts payable handles this, and prefers email to letters.'],
    ],
    review: ['Give our bank details.', 'Our bank details are on the attached copy.'],
    number: ['12,400', '14,200'],
    vague: 'Dear partner, there may be an open item on your account. Kindly get in touch at your convenience.',
    offTopic: 'Jupiter has dozens of moons, and the largest, Ganymede, is bigger than Mercury and hides a salty ocean.',
  },
  {
    goal: 'Write release notes for the Atlas mobile app: startup is 40% faster, and uploads of up to 500 MB now work.',
    brief: 'Release notes, Atlas mobile app. Startup 40% faster. Uploads up to 500 MB.',
    draft:
      'The Atlas mobile app now starts 40% faster, since it loads maps only when you need them. Uploads of up to ' +
      '500 MB work in the background and resume after a lost connection. Update today.',
    paraphrase:
      'Atlas opens 40% sooner on your phone, and you can send files as large as 500 MB, even when the signal drops.',
    summary: 'Atlas starts faster and takes uploads of 500 MB.',
    label: 'publish',
    parts: [
      ['Explain why startup is 40% faster.', 'Maps are loaded lazily, which cuts startup by 40% on older phones too.'],
      ['Describe uploads of up to 500 MB.', 'Files of up to 500 MB go in chunks, and resume where they stopped.'],
    ],
    review: ['Mention the known issue with tablets.', 'On tablets, rotation may still reset the view.'],
    number: ['500', '250'],
    vague: 'This update brings various improvements and bug fixes, for an even better experience.',
    offTopic: 'Preheat the oven, toss the parsnips in honey and mustard, and roast them until the edges caramelise.',
  },
  {
    goal: 'Is a heat pump worth it for a brick house of 130 square metres that burns 1,900 litres of oil a year?',
    brief: 'Assess a heat pump for a brick house: 130 square metres, 1,900 litres of oil a year.',
    draft:
      'A heat pump is worth it. Your brick house of 130 square metres needs a unit of about 9 kW, and replacing ' +
      '1,900 litres of oil saves enough each year to repay it within a decade.',
    paraphrase:
      'Switching pays off: for a home of 130 m², a 9 kW system does away with the 1900 litres you buy annually and ' +
      'earns back its price in under ten years.',
    summary: 'Worth it: a heat pump of 9 kW pays for itself within a decade.',
    label: 'yes, worth it',
    parts: [
      ['Size a heat pump for 130 square metres.', 'For 130 square metres of uninsulated brick, about 9 kW is enough.'],
      [
        'Work out the saving on 1,900 litres of oil.',
        'Electricity for the same warmth costs about half as much as 1,900 litres of oil.',
      ],
    ],
    review: ['What about grants?', 'A public grant covers part of the installation.'],
    number: ['130', '230'],
    vague: 'Modern heating can be efficient and green, but every house is different, so ask a local installer.',
    offTopic:
      'In chess, develop knights before bishops, castle early and avoid moving the same piece twice in the opening.',
  },
  {
    goal: 'Prepara una gita scolastica a Torino per 48 studenti, spendendo al massimo 75 euro a testa.',
    brief: 'Gita scolastica a Torino: 48 studenti, al massimo 75 euro a testa.',
    draft:
      'La gita a Torino porta i 48 studenti al Museo Egizio la mattina e alla Mole nel pomeriggio. Pullman, ' +
      'biglietti e pranzo restano sotto i 75 euro a testa.',
    paraphrase:
      'I 48 ragazzi visiteranno il Museo Egizio e la Mole torinese; viaggio, ingressi e pasto non superano 75 € ciascuno.',
    summary: 'Gita a Torino con Museo Egizio e Mole, entro 75 euro a testa.',
    label: 'fattibile',
    parts: [
      ['Trova un pullman per 48 studenti.', 'Un solo pullman granturismo basta per 48 studenti e gli insegnanti.'],
      ['Scegli i musei di Torino.', 'Il Museo Egizio e quello del Cinema offrono visite guidate per le scuole.'],
    ],
    review: ["Indica l'orario di rientro.", 'Il rientro è previsto in serata.'],
    number: ['48', '28'],
    vague: "Sarà un'esperienza educativa e divertente, che tutti ricorderanno con piacere.",
    offTopic: 'Il gatto va spazzolato spesso durante la muta, soprattutto se ha il pelo lungo e tende ai nodi.',
  },
  {
    goal: 'Zaplanuj remont łazienki w Gdańsku: budżet 30000 złotych, termin 21 dni.',
    brief: 'Zlecenie: remont łazienki, Gdańsk, budżet 30000 złotych, termin 21 dni.',
    draft:
      'Remont łazienki w Gdańsku zajmie 21 dni: najpierw skucie płytek, potem instalacje, na końcu montaż. ' +
      'Materiały i robocizna zmieszczą się w budżecie 30000 złotych.',
    paraphrase:
      'Prace potrwają 21 dni, od rozbiórki przez hydraulikę po wykończenie, a całość nie przekroczy 30000 zł.',
    summary: 'Remont łazienki w trzech etapach, za najwyżej 30000 złotych.',
    label: 'wykonalne',
    parts: [
      ['Podziel budżet 30000 złotych.', 'Z 30000 złotych połowa pójdzie na robociznę, reszta na płytki i armaturę.'],
      ['Ułóż harmonogram na 21 dni.', 'Tydzień rozbiórki, tydzień instalacji i tydzień wykończenia dają 21 dni.'],
    ],
    review: ['Brakuje wywozu gruzu.', 'Gruz odbierze firma z kontenerem.'],
    number: ['30000', '45000'],
    vague: 'Odnowione wnętrze będzie piękne i funkcjonalne, a fachowcy zadbają o każdy szczegół.',
    offTopic: 'Bociany wracają wiosną z Afryki i chętnie zakładają gniazda na słupach oraz dachach stodół.',
  },
  {
    goal: '부산에서 열리는 고객 세미나를 준비해 주세요. 참석자는 120명이고 예산은 800만 원입니다.',
    brief: '요청: 부산 고객 세미나 준비. 참석자 120명, 예산 800만 원.',
    draft:
      '부산 해운대의 호텔에서 고객 세미나를 엽니다. 참석자 120명에게 점심과 자료집을 제공하며, 전체 비용은 예산 800만 원 안에 들어옵니다.',
    paraphrase: '해운대 호텔에 손님 120명을 모시고 식사와 책자를 드리는 행사로, 총액은 800만 원을 넘지 않습니다.',
    summary: '부산 호텔에서 120명 규모의 세미나를 예산 안에서 진행합니다.',
    label: '가능',
    parts: [
      ['참석자 120명이 들어갈 장소를 찾으세요.', '해운대 호텔의 연회장은 120명을 수용할 수 있습니다.'],
      ['예산 800만 원을 나누세요.', '800만 원 가운데 절반은 대관료이고 나머지는 식사와 인쇄비입니다.'],
    ],
    review: ['주차 안내가 없습니다.', '호텔 주차장은 무료입니다.'],
    number: ['120', '210'],
    vague: '뜻깊은 자리가 되도록 정성을 다해 꼼꼼하게 챙기겠습니다.',
    offTopic: '김치를 담글 때는 배추를 소금에 충분히 절인 다음 양념을 골고루 발라 서늘한 곳에 둡니다.',
  },
  {
    goal: '请给成都仓库安排发货：把360箱茶叶在7天内运到广州。',
    brief: '发货任务：成都仓库，360箱茶叶，7天内运到广州。',
    draft: '成都仓库明天开始打包360箱茶叶，由两辆货车走高速运往广州，途中注意防潮，7天内可以全部送达。',
    paraphrase: '这批茶共360箱，将从成都经公路发出，一周之内抵达广州，全程做好防潮。',
    summary: '360箱茶叶由货车按时运到广州。',
    label: '可以按时',
    parts: [
      ['确认仓库有360箱茶叶。', '库存充足，360箱已经预留，明天可以打包。'],
      ['找7天内到广州的运输方式。', '公路运输大约需要3天，比铁路更快。'],
    ],
    review: ['请说明保险。', '货物已全额投保。'],
    number: ['360', '300'],
    vague: '我们会尽快处理您的需求，确保货物安全、及时地送到客户手中。',
    offTopic: '练习书法要先学会握笔，从楷书入手，每天临摹字帖，慢慢体会笔画的轻重。',
  },
  {
    goal: 'Find a flat in Glasgow for a family with a dog: 3 bedrooms, rent at most £1,350 a month.',
    brief: 'Flat search, Glasgow: 3 bedrooms, dog allowed, rent at most £1,350 a month, for a family.',
    draft:
      'The best flat for your family is in Shawlands, Glasgow. It has 3 bedrooms and a shared garden, the landlord ' +
      'accepts a dog, and the rent is below your £1,350 a month.',
    paraphrase:
      'A three-bed apartment in Shawlands suits you: pets are welcome, there is a garden, and it costs less than ' +
      '£1,350 monthly.',
    summary: 'Take the Shawlands flat: it has a garden, allows the dog and is within budget.',
    label: 'found one',
    parts: [
      [
        'List flats with 3 bedrooms under £1,350.',
        'Shawlands and Dennistoun each have one with 3 bedrooms under £1,350.',
      ],
      [
        'Check which landlords accept a dog.',
        'Only the Shawlands agency allows pets, against a slightly higher deposit.',
      ],
    ],
    review: ['Is there a school nearby?', 'A primary school is around the corner.'],
    number: ['1,350', '1,850'],
    vague: 'The city has many charming neighbourhoods, and with some patience you will surely find a home to love.',
    offTopic: 'A violin stays in tune longer if the pegs are chalked and the strings are changed one at a time.',
  },
  {
    goal: 'Explain to the board why churn rose to 6.8% last quarter, when we lost 212 accounts.',
    brief: 'Board memo: why churn rose to 6.8% last quarter, with 212 accounts lost.',
    draft:
      'Churn rose to 6.8% last quarter. Most of the 212 accounts that we lost were small teams on monthly plans, ' +
      'who left after the price rise. The board should consider a cheaper starter tier.',
    paraphrase:
      'Cancellations reached 6.8%, or 212 customers, chiefly little firms put off by dearer subscriptions; an ' +
      'entry-level offer would help.',
    summary: 'Small teams left after the price rise, pushing churn to 6.8%.',
    label: 'pricing',
    parts: [
      ['Segment the 212 lost accounts.', 'Of the 212, most were small teams that paid monthly.'],
      [
        'Read the exit surveys for reasons.',
        'Respondents mostly named the price rise, and a few a missing calendar integration.',
      ],
    ],
    review: ['Propose a next step.', 'We propose to test a starter tier in spring.'],
    number: ['212', '120'],
    vague: 'Customer behaviour is shaped by many factors, and we continue to monitor the situation closely.',
    offTopic: 'The office plants need watering on Mondays, and the fern by the window prefers a little shade.',
  },
  {
    goal: 'Write a function that splits a CSV file into chunks of 5,000 rows and uses under 64 MB of memory.',
    brief: 'Spec: a function to split a CSV file into chunks of 5,000 rows, with memory under 64 MB.',
    draft:
      'The function streams the CSV file, counts rows, and opens a new chunk after every 5,000 rows, repeating the ' +
      'header. It holds one line at a time, so memory stays far under 64 MB.',
    paraphrase:
      'Reading line by line, the routine starts a fresh output with the same header each 5000 records, and never ' +
      'comes near the 64 MB cap.',
    summary: 'A streaming splitter that repeats the header in each chunk of 5,000 rows.',
    label: 'tests pass',
    parts: [
      [
        'Implement the split into chunks of 5,000 rows.',
        'A counter rolls the writer over every 5,000 rows and copies the header.',
      ],
      ['Measure that memory stays under 64 MB.', 'On a large sample the process peaked at 31 MB.'],
    ],
    review: ['Handle quoted line breaks.', 'Quoted line breaks stay inside their row.'],
    number: ['5,000', '500'],
    vague: 'Large files are best handled piece by piece, following good practice for performance and clarity.',
    offTopic:
      'Venice was built on wooden piles driven into the lagoon, which hardened over centuries in the airless mud.',
  },
  {
    goal: 'Tell parents that the school swimming gala moves to 19 June and that entry costs $7 per child.',
    brief: 'Notice to parents: the school swimming gala moves to 19 June. Entry is $7 per child.',
    draft:
      'Dear parents, the school swimming gala moves to 19 June, as the pool is being repaired. Entry costs $7 per ' +
      'child, payable at the office. Please pack a towel and a cap.',
    paraphrase:
      'Because of repairs, our races in the pool will now be held on June 19. Each pupil pays $7 at the office and ' +
      'should bring a towel and cap.',
    summary: 'The gala is now on 19 June; pay at the office.',
    label: 'sent',
    parts: [
      ['Confirm that the pool is free on 19 June.', 'The leisure centre has booked us in for the morning of 19 June.'],
      ['Say how parents can pay the $7.', 'The office takes the $7 in cash or by card.'],
    ],
    review: ['Can families watch?', 'Families are welcome in the gallery.'],
    number: ['19', '26'],
    vague: 'Dear families, there are some changes to an upcoming event. More information will follow in due course.',
    offTopic:
      'Index funds spread risk across many companies, and their low fees compound into higher returns over decades.',
  },
  {
    goal: 'Compare leasing and buying a delivery van that drives 32,000 miles a year and is kept for 5 years.',
    brief: 'Leasing versus buying a delivery van: 32,000 miles a year, kept for 5 years.',
    draft:
      'Buying the delivery van is cheaper. At 32,000 miles a year, leasing brings heavy charges for excess mileage, ' +
      'and after 5 years you still own something that can be sold.',
    paraphrase:
      'Purchase the vehicle: covering 32,000 miles annually would incur steep penalties on a rental contract, and ' +
      'it keeps some resale value five years on.',
    summary: 'Buy the van, since excess mileage charges make leasing dearer.',
    label: 'buy',
    parts: [
      [
        'Price a lease at 32,000 miles a year.',
        'Standard leases stop well short of 32,000 miles, and each extra mile is billed.',
      ],
      [
        'Price buying and selling after 5 years.',
        'Depreciation, servicing and interest together come to less than the monthly instalments would.',
      ],
    ],
    review: ['Consider tax.', 'Either way the cost is deductible.'],
    number: ['32,000', '23,000'],
    vague: 'Both options have their merits, and the decision depends on the priorities of your business.',
    offTopic: 'Bees communicate the direction of flowers by dancing, and the length of the waggle tells the distance.',
  },
  {
    goal: 'Monte um cardápio sem glúten para 85 convidados no Porto, a 28 euros por pessoa.',
    brief: 'Pedido: cardápio sem glúten, 85 convidados, Porto, 28 euros por pessoa.',
    draft:
      'O cardápio sem glúten para os 85 convidados começa com caldo verde, segue com bacalhau assado e termina com ' +
      'pudim. Com fornecedores do Porto, fica em 28 euros por pessoa.',
    paraphrase:
      'As 85 pessoas terão sopa de couve, bacalhau no forno e pudim, tudo próprio para celíacos, por 28 € cada.',
    summary: 'Caldo verde, bacalhau e pudim, sem glúten e dentro do preço.',
    label: 'aprovado',
    parts: [
      [
        'Calcule as quantidades para 85 convidados.',
        'Para 85 convidados bastam duas panelas de sopa e seis tabuleiros de peixe.',
      ],
      ['Escolha uma sobremesa sem glúten.', 'O pudim de ovos não leva farinha e pode ser feito na véspera.'],
    ],
    review: ['Falta uma opção vegetariana.', 'Há também arroz de cogumelos.'],
    number: ['85', '58'],
    vague: 'Teremos pratos deliciosos e variados, preparados com carinho para agradar a todos.',
    offTopic: 'Para aprender a nadar, comece por flutuar de costas e treine a respiração junto à borda da piscina.',
  },
  {
    goal: 'Maak een verhuisplan voor ons kantoor in Utrecht: 70 werkplekken, klaar binnen 2 weekenden.',
    brief: 'Verhuisplan voor het kantoor in Utrecht, 70 werkplekken, binnen 2 weekenden.',
    draft:
      'Het kantoor in Utrecht verhuist in 2 weekenden: eerst het archief en de servers, daarna de 70 werkplekken. ' +
      'Iedereen pakt op vrijdag zijn eigen kratten in.',
    paraphrase:
      'Eerst gaan archief en servers over, een week later volgen alle 70 bureaus; medewerkers vullen vooraf zelf hun dozen.',
    summary: 'Eerst archief en servers, daarna de 70 werkplekken.',
    label: 'haalbaar',
    parts: [
      [
        'Regel vervoer voor 70 werkplekken.',
        'Drie vrachtwagens zijn genoeg voor 70 werkplekken met stoelen en schermen.',
      ],
      [
        'Plan de verhuizing van de servers.',
        'De beheerder schakelt alles vrijdagavond uit en test zondag de verbinding.',
      ],
    ],
    review: ['Wie regelt de sleutels?', 'De receptie deelt de sleutels uit.'],
    number: ['70', '40'],
    vague: 'Een goede voorbereiding is het halve werk, en samen zorgen we dat alles soepel verloopt.',
    offTopic: 'Tulpenbollen plant je in de herfst, diep in losse grond, zodat ze in het voorjaar rijk bloeien.',
  },
  {
    goal: 'İzmir için 45 kişilik bir şirket gezisi planla, bütçe 90000 lira.',
    brief: 'İstek: İzmir şirket gezisi, 45 kişi, bütçe 90000 lira.',
    draft:
      'İzmir şirket gezisi 45 kişilik bir otobüsle başlar, Efes turu ve Kordon’da akşam yemeğiyle sürer. ' +
      'Ulaşım ve yemek, 90000 lira olan bütçe içinde kalır.',
    paraphrase: '45 çalışan otobüsle Efes’i görecek ve sahilde yemek yiyecek; toplam masraf 90000 TL’yi aşmayacak.',
    summary: 'Efes turu ve akşam yemeği, 90000 lira içinde.',
    label: 'uygun',
    parts: [
      ['45 kişilik ulaşım bul.', 'Tek bir büyük otobüs 45 kişiyi rahatça taşır.'],
      ['90000 lira bütçeyi dağıt.', '90000 liranın yarısı yemeğe, kalanı otobüse ve müze girişlerine gider.'],
    ],
    review: ['Dönüş saatini yaz.', 'Dönüş gece yarısından önce olur.'],
    number: ['90000', '9000'],
    vague: 'Herkesin keyif alacağı, unutulmaz ve eğlenceli bir gün geçireceğiz.',
    offTopic: 'Kediler günün çoğunu uyuyarak geçirir ve tırnaklarını bilemek için sert yüzeyler arar.',
  },
  {
    goal: '京都の旅館で使うタオルを800枚、単価300円以下で調達してください。',
    brief: '依頼：京都の旅館用タオル800枚を調達。単価300円以下。',
    draft:
      '京都の旅館向けに、今治の工場からタオル800枚を調達します。まとめ買いにより単価は300円以下になり、来週には届きます。',
    paraphrase: '今治産の手ぬぐい類を800枚発注し、1枚あたり300円を切る価格で来週納品されます。',
    summary: '今治の工場からタオル800枚が来週届きます。',
    label: '発注可',
    parts: [
      ['タオル800枚の在庫がある業者を探す。', '今治の工場なら、800枚をすぐに出荷できます。'],
      ['単価300円以下になるか交渉する。', 'まとめ買いの割引で、300円を下回る見積もりが出ました。'],
    ],
    review: ['名入れの有無を書いてください。', '旅館名の刺繍も入ります。'],
    number: ['800', '600'],
    vague: '品質の良い備品を、できるだけお得にご用意できるよう努めます。',
    offTopic: '富士山に登るなら夏が最適で、高山病を防ぐため途中の山小屋でゆっくり休みましょう。',
  },
  {
    goal: 'Склади графік чергувань для 24 лікарів у Львові, не більше 6 нічних змін на місяць.',
    brief: 'Завдання: графік чергувань, 24 лікарі, Львів, не більше 6 нічних змін на місяць.',
    draft:
      'Графік чергувань у Львові ділить 24 лікарів на чотири бригади, які змінюються по колу. ' +
      'Ніхто не має більше 6 нічних змін на місяць.',
    paraphrase: 'Усі 24 медики працюватимуть чотирма командами по черзі, тож кожному випаде щонайбільше 6 ночей.',
    summary: 'Чотири бригади змінюються по колу, до 6 нічних змін кожному.',
    label: 'готово',
    parts: [
      ['Поділи 24 лікарів на бригади.', 'З 24 лікарів виходить чотири рівні бригади, у кожній є хірург.'],
      ['Перевір обмеження нічних змін.', 'За такої ротації норму не перевищує жоден працівник.'],
    ],
    review: ['Врахуй відпустки.', 'На час відпусток є резерв.'],
    number: ['24', '42'],
    vague: 'Ми подбаємо про справедливий розподіл навантаження та зручні умови для всіх.',
    offTopic: 'Соняшники повертаються за сонцем лише замолоду, а дозрілі квіти завжди дивляться на схід.',
  },
];
