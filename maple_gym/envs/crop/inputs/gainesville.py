"""gym-DSSAT's default site grows maize on a fine sand in Gainesville, Florida.

The figures are those of the 1982 experiment UFGA8201 by Bennett, Zur, Hammond and Jones (its first
treatment), of the soil profile IBMZ910014 and of the station UFGA (1958–2007), as published with
DSSAT 4.8.2 (Hoogenboom et al. 2023). The start on day 30 and the automatic planting are
gym-DSSAT's (Gautron et al. 2022).
"""

from collections.abc import Iterable

# fmt: off
# Depth to the layer's base (cm); water at wilting, field capacity and saturation (cm³/cm³); root
# growth factor; bulk density (g/cm³); organic carbon (%); starting water and ammonium (g N/Mg).
LAYERS = (
    (  5, .026, .096, .23, 1.0,  1.30, 2.0,  .086, .5),
    ( 15, .025, .086, .23, 1.0,  1.30, 1.0,  .086, .5),
    ( 30, .025, .086, .23, 0.7,  1.40, 1.0,  .086, .5),
    ( 60, .025, .086, .23, 0.3,  1.40, 0.5,  .086, .5),
    ( 90, .028, .090, .23, 0.05, 1.45, 0.1,  .076, .6),
    (120, .028, .090, .23, 0.03, 1.45, 0.1,  .076, .5),
    (150, .029, .130, .23, .002, 1.45, 0.04, .130, .5),
    (180, .070, .258, .36, 0.0,  1.20, 0.24, .258, .5),
)
# For the weather generator, January to December. Mean and deviation of: sunshine (MJ/m²) on dry and
# on wet days, the day's high (°C) on dry and on wet days, and its low. Then the shape of rain's
# gamma distribution, the month's rain (mm), the chance of a wet day after a dry one, and wet days.
MONTHS = (
    (11.8, 0.9,  8.2, 1.2, 19.6, 4.8, 19.9, 4.4,  6.1, 5.6, .440,  84.0, .222,  8.1),
    (14.8, 1.1,  9.9, 1.3, 21.3, 4.6, 21.5, 3.8,  7.2, 5.3, .277, 109.3, .212,  7.5),
    (18.7, 1.4, 12.8, 1.7, 24.8, 4.0, 23.7, 3.8, 10.0, 5.3, .341,  98.0, .199,  7.6),
    (22.6, 0.9, 15.9, 1.3, 28.3, 3.0, 26.6, 3.3, 13.4, 3.9, .401,  74.3, .151,  5.6),
    (23.3, 0.8, 18.9, 0.8, 31.3, 2.2, 30.3, 2.3, 17.1, 3.1, .685,  92.3, .177,  7.5),
    (22.4, 0.8, 18.3, 0.8, 33.1, 1.8, 31.8, 2.2, 20.6, 2.0, .453, 162.9, .266, 12.0),
    (22.2, 0.8, 18.8, 1.0, 33.8, 1.6, 32.5, 1.9, 21.8, 1.3, .310, 169.3, .396, 15.6),
    (20.6, 0.6, 17.4, 0.9, 33.7, 1.5, 32.2, 2.2, 21.7, 1.2, .357, 193.9, .288, 15.4),
    (17.6, 0.7, 14.5, 0.8, 32.0, 2.0, 31.0, 2.2, 20.5, 2.3, .449, 133.1, .258, 11.1),
    (15.0, 0.9, 11.6, 0.9, 28.5, 3.0, 28.3, 2.9, 16.1, 4.5, .298,  56.0, .138,  6.2),
    (12.4, 1.5,  8.9, 1.7, 24.5, 3.5, 23.6, 3.6, 11.1, 5.0, .368,  57.0, .157,  6.0),
    (10.5, 1.5,  6.8, 1.8, 21.5, 4.4, 20.1, 4.3,  7.8, 5.8, .439,  69.8, .195,  7.4),
)
# fmt: on
NITRATE = 0.1  # g N/Mg at the start, in every layer
CATION_EXCHANGE = 20  # cmol/kg, known for the top layer alone


def _cells(values: Iterable[float]) -> str:
    return "".join(f"{value:6g}" for value in values)


_MONTHS = "\n".join(_cells((number, *month)) for number, month in enumerate(MONTHS, start=1))
_PROFILE = "\n".join(
    _cells((depth, -99, *water, roots, -99, density, carbon, -99 if k else CATION_EXCHANGE))
    for k, (depth, *water, roots, density, carbon, _, _) in enumerate(LAYERS)
)
_BEGINNING = "\n".join(f" 1{_cells((layer[0], *layer[-2:], NITRATE))}" for layer in LAYERS)

CLIMATE = f"""\
*CLIMATE: Gainesville
@ INSI      LAT     LONG  ELEV   TAV   AMP
  UFGA   29.630  -82.370    10  20.9  13.0

*WGEN PARAMETERS
@  MTH  SDMN  SDSD  SWMN  SWSD  XDMN  XDSD  XWMN  XWSD  NAMN  NASD ALPHA  RTOT   PDW  RNUM
{_MONTHS}
"""

SOIL = f"""\
*IBMZ910014  Gainesville -99     180 Millhopper Fine Sand
@SITE        COUNTRY          LAT     LONG SCS FAMILY
 Gainesville USA           29.630  -82.370 -99
@ SCOM  SALB  SLU1  SLDR  SLRO  SLNF  SLPF  SMHB  SMPX  SMKE
   -99  0.18   2.0  0.65  60.0  1.00  0.92 IB001 IB001 IB001
@  SLB  SLMH  SLLL  SDUL  SSAT  SRGF  SSKS  SBDM  SLOC  SCEC
{_PROFILE}
"""

EXPERIMENT = f"""\
*EXP.DETAILS: UFGA8201MZ Gainesville

*TREATMENTS
@N R O C TNAME.................... CU FL SA IC MP MI MF MR MC MT ME MH SM
 1 1 0 0 Gainesville                1  1  0  1  1  1  1  0  0  0  0  0  1

*CULTIVARS
@C CR INGENO CNAME
 1 MZ IB0035 -99

*FIELDS
@L ID_FIELD WSTA....  FLSA  FLOB  FLDT  FLDD  FLDS  FLST SLTX  SLDP  ID_SOIL    FLNAME
 1 UFGA0002 UFGA       -99     0 DR000     0     0 00000 -99    180  IBMZ910014 -99
@L ...........XCRD ...........YCRD .....ELEV .............AREA .SLEN .FLWR .SLAS FLHST FHDUR
 1         -82.370          29.630        40                 0     0     0     0   -99   -99

*INITIAL CONDITIONS
@C   PCR ICDAT  ICRT  ICND  ICRN  ICRE  ICWD ICRES ICREN ICREP ICRIP ICRID ICNAME
 1    MZ 82030   100     0     1     1   -99  1000   0.8     0   100    15 -99
@C  ICBL  SH2O  SNH4  SNO3
{_BEGINNING}

*PLANTING DETAILS
@P PDATE EDATE  PPOP  PPOE  PLME  PLDS  PLRS  PLRD  PLDP  PLWT  PAGE  PENV  PLPH  SPRL
 1 82057   -99   7.2   7.2     S     R    61     0     7   -99   -99   -99   -99     0

*IRRIGATION AND WATER MANAGEMENT
@I  EFIR  IDEP  ITHR  IEPT  IOFF  IAME  IAMT IRNAME
 1     1   -99   -99   -99   -99   -99   -99 -99
@I IDATE  IROP IRVAL
 1 82063 IR001    13

*FERTILIZERS (INORGANIC)
@F FDATE  FMCD  FACD  FDEP  FAMN  FAMP  FAMK  FAMC  FAMO  FOCD
 1 82097 FE001 AP001    10    27     0     0     0     0   -99
 1 82102 FE001 AP001    10    35     0     0     0     0   -99
 1 82137 FE001 AP001    10    54     0     0     0     0   -99

*SIMULATION CONTROLS
@N GENERAL     NYERS NREPS START SDATE RSEED SNAME.................... SMODEL
 1 GE              1     1     S 82030  2150 Gainesville               MZCER
@N OPTIONS     WATER NITRO SYMBI PHOSP POTAS DISES  CHEM  TILL   CO2
 1 OP              Y     Y     N     N     N     N     N     Y     M
@N METHODS     WTHER INCON LIGHT EVAPO INFIL PHOTO HYDRO NSWIT MESOM MESEV MESOL
 1 ME              W     M     E     R     S     R     R     1     G     S     2
@N MANAGEMENT  PLANT IRRIG FERTI RESID HARVS
 1 MA              A     R     R     N     M
@N OUTPUTS
 1 OU

@  AUTOMATIC MANAGEMENT
@N PLANTING    PFRST PLAST PH2OL PH2OU PH2OD PSTMX PSTMN
 1 PL          82050 82064    40   100    30    40    10
@N IRRIGATION  IMDEP ITHRL ITHRU IROFF IMETH IRAMT IREFF
 1 IR             30    50   100 GS000 IR001    10     1
@N NITROGEN    NMDEP NMTHR NAMNT NCODE NAOFF
 1 NI             30    50    25 FE001 GS000
@N RESIDUES    RIPCN RTIME RIDEP
 1 RE            100     1    20
@N HARVEST     HFRST HLAST HPCNP HPCNR
 1 HA              0 83057   100     0
"""
